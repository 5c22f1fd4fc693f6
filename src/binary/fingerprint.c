#include "binary/fingerprint.h"

struct error *elf_fingerprint(const struct elf *elf, uint64_t *fingerprint)
{
	*fingerprint = 0;
	if (elf->build_id.size)
		return NULL;
	struct section text = elf_content(elf, ".text");
	uint64_t hash = text.size, words[2 * KIB];
	for (uint64_t offset = 0; offset < text.size; offset += sizeof(words)) {
		size_t size = MIN(text.size - offset, sizeof(words)), count = (size + 7) / 8;
		words[count - 1] = 0;
		TRY(section_read(&text, offset, words, size));
		for (size_t i = 0; i < count; i++) {
			hash = (hash ^ words[i]) * 0x9e3779b97f4a7c15U;
			hash ^= hash >> 32;
		}
	}
	*fingerprint = text.size ? hash | FINGERPRINT_MARK : 0;
	return NULL;
}
