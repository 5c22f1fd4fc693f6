#include "record/modules.h"

#include "binary/fingerprint.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* Past this, all that was read for unwinding is dropped, and read again as it is needed. */
#define MAX_UNWIND_BYTES (512 * MIB)
/* And past this, all that is known of files: a build machine runs new ones without end. */
enum { MAX_MODULES = 4096 };

struct file {
	char path[sizeof(struct proc_path) + PATH_MAX];
	struct stat status;
};

/* Opening a mapped device could have effects. */
PRINTF_LIKE(2) static bool try_path(struct file *file, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	(void)vsnprintf(file->path, sizeof(file->path), format, values);
	va_end(values);
	return stat(file->path, &file->status) == 0 && S_ISREG(file->status.st_mode);
}

static bool links_to(const char *link, const char *target)
{
	char text[PATH_MAX];
	ssize_t length = readlink(link, text, sizeof(text));
	return length == (ssize_t)strlen(target) && memcmp(text, target, (size_t)length) == 0;
}

/* The first two ways also reach a deleted file; map_files takes privileges. */
static bool locate(struct file *file, pid_t tid, const struct proc_mapping *mapping)
{
	struct proc_path program = proc_path(tid, "exe");
	return mapping->path[0] == '/' &&
	       ((links_to(program.text, mapping->path) && try_path(file, "%s", program.text)) ||
		try_path(file, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
			 mapping->end) ||
		try_path(file, "/proc/%d/root%s", tid, mapping->path));
}

/* The recorder does without what it cannot read of a file. */
static bool succeeds(struct error *error)
{
	error_destroy(error);
	return !error;
}

static bool section_has(const struct elf *elf, const char *name, const char *bytes, size_t size)
{
	struct section section = elf_content(elf, name);
	bool found;
	return succeeds(section_contains(&section, bytes, size, &found)) && found;
}

static bool checks_for_leaks(const struct elf *elf)
{
	static const char *const runtimes[] = {"libasan.so", "liblsan.so", "libclang_rt.asan"};
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (section_has(elf, ".dynstr", runtimes[i], strlen(runtimes[i])))
			return true;
	/* A static runtime starts from this section, which little else has. */
	static const char complaint[] = "LeakSanitizer does not work under ptrace";
	return elf_find_section(elf, ".preinit_array") &&
	       section_has(elf, ".rodata", complaint, strlen(complaint));
}

static struct module_facts read_facts(const char *path)
{
	SCOPED(elf_close) struct elf elf = {0};
	if (!succeeds(elf_open(&elf, path)))
		return (struct module_facts){.is_32_bit =
						     elf.header.e_ident[EI_CLASS] == ELFCLASS32};
	static const char ptrace_symbol[] = "\0ptrace";
	uint64_t fingerprint;
	error_destroy(elf_fingerprint(&elf, &fingerprint));
	return (struct module_facts){
		.build_id = elf.build_id,
		.fingerprint = fingerprint,
		.checks_for_leaks = checks_for_leaks(&elf),
		.uses_ptrace = section_has(&elf, ".dynstr", ptrace_symbol, sizeof(ptrace_symbol)),
	};
}

static void forget_frames(struct module *module)
{
	module->has_read_frames = false;
	eh_frame_deinit(&module->frames);
	vec_deinit(&module->segments);
	map_deinit(&module->rows);
}

static struct module_facts identify(struct modules *modules, struct module_key key,
				    const struct file *file)
{
	uint64_t version = hash_mix(hash_bytes(&file->status.st_mtim, sizeof(struct timespec)),
				    (uint64_t)file->status.st_size);
	pthread_mutex_lock(&modules->lock);
	if (modules->files.count >= MAX_MODULES)
		modules_deinit(modules);
	struct module *module = map_insert(&modules->files, &key);
	if (module && module->version != version) {
		if (module->version)
			forget_frames(module);
		module->version = version;
		module->facts = read_facts(file->path);
	}
	struct module_facts facts = module ? module->facts : read_facts(file->path);
	pthread_mutex_unlock(&modules->lock);
	return facts;
}

static struct module_key key_of(const struct proc_mapping *mapping)
{
	return (struct module_key){makedev(mapping->major, mapping->minor), mapping->inode};
}

struct module_facts modules_identify(struct modules *modules, pid_t tid,
				     const struct proc_mapping *mapping)
{
	struct file file;
	return locate(&file, tid, mapping) ? identify(modules, key_of(mapping), &file)
					   : (struct module_facts){0};
}

struct module_facts modules_identify_program(struct modules *modules, pid_t tid)
{
	struct file file;
	struct proc_path program = proc_path(tid, "exe");
	if (!try_path(&file, "%s", program.text))
		return (struct module_facts){0};
	return identify(modules, (struct module_key){file.status.st_dev, file.status.st_ino},
			&file);
}

static void read_frames(struct module *module, const char *path)
{
	SCOPED(elf_close) struct elf elf = {0};
	if (!succeeds(elf_open(&elf, path)) || !succeeds(eh_frame_read(&module->frames, &elf)) ||
	    !vec_append(&module->segments, elf.segments.items, elf.segments.count))
		eh_frame_deinit(&module->frames);
}

static bool is_vdso(const struct proc_mapping *mapping)
{
	return strcmp(mapping->path, "[vdso]") == 0;
}

/* The vDSO has no file, but the recorder's own is the same. */
static void read_frames_of_vdso(struct module *module, size_t size)
{
	struct file file;
	int fd = memfd_create("vdso", MFD_CLOEXEC);
	if (fd < 0)
		return;
	if (write(fd, (const void *)getauxval(AT_SYSINFO_EHDR), size) > 0 &&
	    try_path(&file, "/proc/self/fd/%d", fd))
		read_frames(module, file.path);
	close(fd);
}

static bool compute_row(const struct module *module, uint64_t offset, struct unwind_row *row)
{
	vec_each(segment, &module->segments)
		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
			return eh_frame_row(&module->frames,
					    segment->p_vaddr + (offset - segment->p_offset), row);
	return false;
}

static const struct cached_row *find_row(struct modules *modules, pid_t tid,
					 const struct proc_mapping *mapping, uint64_t offset)
{
	if (modules->unwind_bytes > MAX_UNWIND_BYTES) {
		vec_each(each, &modules->files)
			forget_frames(each);
		modules->unwind_bytes = 0;
	}
	struct module_key key = key_of(mapping);
	struct module *module = map_insert(&modules->files, &key);
	if (!module)
		return NULL;
	if (!module->has_read_frames) {
		struct file file;
		if (is_vdso(mapping))
			read_frames_of_vdso(module, mapping->end - mapping->start);
		else if (locate(&file, tid, mapping))
			read_frames(module, file.path);
		module->has_read_frames = true;
		modules->unwind_bytes += module->frames.bytes.count;
	}
	if (module->frames.descriptions.count == 0)
		return NULL;
	size_t before = module->rows.count;
	struct cached_row *cached = map_insert(&module->rows, &offset);
	if (module->rows.count > before) {
		cached->exists = compute_row(module, offset, &cached->row);
		modules->unwind_bytes += sizeof(*cached);
	}
	return cached;
}

bool modules_find_row(struct modules *modules, pid_t tid, const struct proc_mapping *mapping,
		      uint64_t address, struct unwind_row *row)
{
	if (mapping->inode == 0 && !is_vdso(mapping))
		return false;
	pthread_mutex_lock(&modules->lock);
	const struct cached_row *cached =
		find_row(modules, tid, mapping, mapping->offset + (address - mapping->start));
	bool exists = cached && cached->exists;
	if (exists)
		*row = cached->row;
	pthread_mutex_unlock(&modules->lock);
	return exists;
}

void modules_deinit(struct modules *modules)
{
	vec_each(module, &modules->files)
		forget_frames(module);
	map_deinit(&modules->files);
	modules->unwind_bytes = 0;
}
