#include "binary/elf.h"

#include "base/file_guard.h"
#include "base/workers.h"
#include "binary/arch/arch.h"
#include "binary/kernel.h"
#include "binary/relocations.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define MAX_NOTES_SIZE MIB

static const struct architecture *const architectures[] = {&x86_64_architecture,
							   &aarch64_architecture};

/* Like section_read on the whole file, but the error names what was wanted. */
static struct error *read_part(const struct elf *elf, uint64_t offset, void *out, size_t size,
			       const char *what)
{
	if (!fits(offset, size, elf->file.size))
		return error_damaged(offset, "%s lies past the end of the file", what);
	return section_read(&elf->file, offset, out, size);
}

static struct error *read_header(struct elf *elf)
{
	Elf64_Ehdr *header = &elf->header;
	TRY(section_read(&elf->file, 0, header, MIN(sizeof(*header), elf->file.size)));
	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return error_fix(error_new(FINDING_NOT_ELF, "%s is not an ELF file", elf->path),
				 strstr(file_name(elf->path), ".ko.") ||
						 starts_with(file_name(elf->path), "vmlinuz")
					 ? "name the uncompressed vmlinux or .ko file, from the "
					   "build or the debug package"
					 : "name the compiled program or library, not a script "
					   "that starts it");
	if (elf->file.size < sizeof(*header))
		return error_damaged(elf->file.size, "the ELF header is cut short");
	if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
		return error_fix(error_new(FINDING_UNSUPPORTED_ARCHITECTURE,
					   "%s is a 32-bit or big-endian ELF file", elf->path),
				 "build the program for x86-64 or AArch64");
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (architectures[i]->machine == header->e_machine)
			elf->architecture = architectures[i];
	return NULL;
}

static struct error *read_segments(struct elf *elf)
{
	const Elf64_Ehdr *header = &elf->header;
	if (header->e_phnum == 0)
		return NULL;
	if (header->e_phentsize != sizeof(Elf64_Phdr))
		return error_damaged(offsetof(Elf64_Ehdr, e_phentsize), "bad program header size");
	TRY_ALLOC(vec_reset(&elf->segments, header->e_phnum));
	return read_part(elf, header->e_phoff, elf->segments.items,
			 header->e_phnum * sizeof(Elf64_Phdr), "the program header table");
}

static struct error *read_compression(const struct elf *elf, struct elf_section *section)
{
	struct section *content = &section->content;
	bool is_gnu_style = starts_with(content->name, ".zdebug_");
	if (!is_gnu_style && !(section->header.sh_flags & SHF_COMPRESSED))
		return NULL;

	uint8_t bytes[sizeof(Elf64_Chdr)];
	size_t size = MIN(sizeof(bytes), content->size);
	TRY(read_part(elf, content->file_offset, bytes, size, content->name));
	struct cursor in = cursor_over(bytes, size, content->file_offset);
	uint32_t type = cursor_u32(&in);
	uint64_t expanded_size;
	if (is_gnu_style) {
		type = type == load_number("ZLIB", 4) ? ELFCOMPRESS_ZLIB : 0;
		expanded_size = __builtin_bswap64(cursor_u64(&in));
	} else {
		cursor_u32(&in);
		expanded_size = cursor_u64(&in);
		cursor_u64(&in);
	}
	TRY(cursor_error(&in, "a compression header"));
	if (type != ELFCOMPRESS_ZLIB && type != ELFCOMPRESS_ZSTD)
		return error_damaged(content->file_offset, "%s has an unknown compression type",
				     content->name);

	content->size -= cursor_offset(&in) - content->file_offset;
	content->file_offset = cursor_offset(&in);
	return section_set_compressed(
		content, type == ELFCOMPRESS_ZLIB ? COMPRESSION_ZLIB : COMPRESSION_ZSTD,
		expanded_size);
}

static struct error *add_section(struct elf *elf, const Elf64_Shdr *header)
{
	struct elf_section *section = vec_add(&elf->sections);
	TRY_ALLOC(section);
	section->header = *header;
	section->content = (struct section){
		.name = elf->section_names.items +
			MIN(header->sh_name, elf->section_names.count - 1),
		.path = elf->path,
		.fd = elf->file.fd,
	};
	if (header->sh_type == SHT_NOBITS || header->sh_type == SHT_NULL || header->sh_size == 0)
		return NULL;
	if (!fits(header->sh_offset, header->sh_size, elf->file.size))
		return error_damaged(header->sh_offset, "section %s lies past the end of the file",
				     section->content.name);
	section->content.file_offset = header->sh_offset;
	section->content.size = header->sh_size;
	return read_compression(elf, section);
}

static struct error *read_sections(struct elf *elf)
{
	static const char table[] = "the section header table";
	const Elf64_Ehdr *header = &elf->header;
	if (header->e_shoff == 0)
		return NULL;
	if (header->e_shentsize != sizeof(Elf64_Shdr))
		return error_damaged(offsetof(Elf64_Ehdr, e_shentsize), "bad section header size");

	/* Numbers that overflow the ELF header are kept in section 0. */
	Elf64_Shdr first;
	TRY(read_part(elf, header->e_shoff, &first, sizeof(first), table));
	size_t count = header->e_shnum ? header->e_shnum : first.sh_size;
	size_t names_index = header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx;
	if (count > elf->file.size / sizeof(first) || names_index >= count)
		return error_damaged(header->e_shoff, "%s does not fit the file", table);

	SCOPED(vec_deinit) VEC(Elf64_Shdr) headers = {0};
	TRY_ALLOC(vec_reset(&headers, count));
	TRY(read_part(elf, header->e_shoff, headers.items, count * sizeof(first), table));

	const Elf64_Shdr *names = &headers.items[names_index];
	size_t names_size = names_index ? names->sh_size : 0;
	TRY_ALLOC(vec_reset(&elf->section_names, MIN(names_size, elf->file.size) + 1));
	TRY(read_part(elf, names->sh_offset, elf->section_names.items, names_size,
		      "the table of section names"));

	vec_each(section, &headers)
		TRY(add_section(elf, section));
	return NULL;
}

static struct error *search_notes(struct elf *elf, uint64_t offset, uint64_t size,
				  uint64_t alignment)
{
	if (elf->build_id.size || !fits(offset, size, elf->file.size))
		return NULL;
	SCOPED(window_deinit) struct window window = {.section = &elf->file};
	struct cursor in;
	TRY(window_read(&window, offset, MIN(size, MAX_NOTES_SIZE), &in));

	uint64_t mask = alignment == 8 ? 7 : 3;
	while (cursor_left(&in) > 0) {
		uint32_t name_size = cursor_u32(&in), data_size = cursor_u32(&in);
		uint32_t type = cursor_u32(&in);
		const uint8_t *name = cursor_skip(&in, name_size);
		cursor_skip(&in, (offset - cursor_offset(&in)) & mask);
		const uint8_t *data = cursor_skip(&in, data_size);
		if (!in.failed && type == NT_GNU_BUILD_ID && name_size == sizeof(ELF_NOTE_GNU) &&
		    memcmp(name, ELF_NOTE_GNU, name_size) == 0) {
			elf->build_id = build_id_from(data, data_size);
			break;
		}
		cursor_skip(&in, (offset - cursor_offset(&in)) & mask);
	}
	return NULL;
}

/* Sections come first: some linkers put notes of mixed alignment in one segment. */
static struct error *read_build_id(struct elf *elf)
{
	vec_each(section, &elf->sections) {
		const Elf64_Shdr *header = &section->header;
		if (header->sh_type == SHT_NOTE)
			TRY(search_notes(elf, header->sh_offset, header->sh_size,
					 header->sh_addralign));
	}
	vec_each(segment, &elf->segments)
		if (segment->p_type == PT_NOTE)
			TRY(search_notes(elf, segment->p_offset, segment->p_filesz,
					 segment->p_align));
	return NULL;
}

static struct error *read_headers(struct elf *elf)
{
	TRY(read_header(elf));
	TRY(read_segments(elf));
	TRY(read_sections(elf));
	if (image_kind(elf) == IMAGE_MODULE)
		TRY(module_place_sections(elf));
	return read_build_id(elf);
}

struct error *elf_open(struct elf *elf, const char *path)
{
	*elf = (struct elf){.path = strdup(path)};
	TRY_ALLOC(elf->path);
	/* Without O_NONBLOCK, opening a named pipe would hang. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	elf->file = (struct section){.path = elf->path, .fd = fd};

	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return error_from_errno("open", path);
	if (!S_ISREG(status.st_mode))
		return error_fix(error_new(FINDING_NOT_ELF, "%s is not a regular file", path),
				 "name the compiled program or library");
	elf->file.size = (uint64_t)status.st_size;

	struct error *error = read_headers(elf);
	/* A search also tries files that turn out to be no binary, such as an earlier output. */
	if (!error)
		return file_guard_add_input(&status);
	if (!error_is_damage(error))
		return error;
	return error_fix(error_at(error, "%s", path), "restore or rebuild the file");
}

void elf_close(struct elf *elf)
{
	if (elf_is_open(elf) && elf->file.fd >= 0)
		close(elf->file.fd);
	vec_each(section, &elf->sections)
		section_deinit(&section->content);
	vec_deinit(&elf->sections);
	vec_deinit(&elf->segments);
	vec_deinit(&elf->data_in_code);
	vec_deinit(&elf->veneers);
	vec_deinit(&elf->section_names);
	relocations_destroy(elf->relocations);
	vec_deinit(&elf->patch_sites);
	free(elf->path);
	*elf = (struct elf){0};
}

struct section_check {
	const struct section *section;
	struct error *error;
};

static struct error *run_check(void *checks, UNUSED size_t worker, size_t index)
{
	struct section_check *check = (struct section_check *)checks + index;
	check->error = section_check(check->section);
	return NULL;
}

struct error *elf_check_sections(const struct elf *elf)
{
	SCOPED(vec_deinit) VEC(struct section_check) checks = {0};
	vec_each(section, &elf->sections)
		if (section->content.packed)
			TRY_ALLOC(
				vec_push(&checks, (struct section_check){&section->content, NULL}));
	if (checks.count == 0)
		return NULL;
	struct error *error =
		workers_for(workers_available(), checks.count, run_check, checks.items);
	/* The first in the file, for any number of threads. */
	vec_each(check, &checks) {
		if (error)
			error_destroy(check->error);
		else
			error = check->error;
	}
	return error;
}

const struct elf_section *elf_find_section(const struct elf *elf, const char *name)
{
	vec_each(section, &elf->sections) {
		const char *own = section->content.name;
		bool same = starts_with(own, ".zdebug_") ? strcmp(own + 2, name + 1) == 0
							 : strcmp(own, name) == 0;
		if (same && section->content.size > 0)
			return section;
	}
	return NULL;
}

struct section elf_content(const struct elf *elf, const char *name)
{
	const struct elf_section *section = elf_find_section(elf, name);
	return section ? section->content : (struct section){.name = name, .path = elf->path};
}

const struct elf_section *elf_find_section_type(const struct elf *elf, uint32_t type)
{
	vec_each(section, &elf->sections)
		if (section->header.sh_type == type && section->content.size > 0)
			return section;
	return NULL;
}

struct section elf_linked_content(const struct elf *elf, const struct elf_section *section)
{
	uint32_t link = section->header.sh_link;
	return link < elf->sections.count ? elf->sections.items[link].content
					  : (struct section){.path = elf->path};
}

const struct elf_section *elf_code_section_at(const struct elf *elf, uint64_t address)
{
	vec_each(section, &elf->sections)
		if (elf_section_is_code(section) &&
		    address - section->header.sh_addr < section->header.sh_size)
			return section;
	return NULL;
}

const Elf64_Phdr *elf_segment_at_address(const struct elf *elf, uint64_t address, uint32_t flags)
{
	vec_each(segment, &elf->segments)
		if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags &&
		    address - segment->p_vaddr < segment->p_filesz)
			return segment;
	return NULL;
}

const Elf64_Phdr *elf_code_segment_at_offset(const struct elf *elf, uint64_t offset)
{
	vec_each(segment, &elf->segments)
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    offset - segment->p_offset < segment->p_filesz)
			return segment;
	return NULL;
}

struct error *elf_read_memory(const struct elf *elf, struct window *window, uint64_t address,
			      uint64_t size, struct cursor *out)
{
	const Elf64_Phdr *segment = elf_segment_at_address(elf, address, 0);
	if (!segment) {
		*out = cursor_over("", 0, 0);
		return NULL;
	}
	uint64_t within = address - segment->p_vaddr;
	return window_read(window, segment->p_offset + within,
			   MIN(size, segment->p_filesz - within), out);
}
