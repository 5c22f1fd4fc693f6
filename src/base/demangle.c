#include "base/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/demangle_rust.h"

#define SYMBOL_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$."
/* libiberty refuses longer symbols itself. */
#define MAX_CPP_SYMBOL_LENGTH KIB
#define MAX_PACK_SEARCH (256 * MIB)

struct bounded_output {
	struct writer *out;
	size_t room;
	jmp_buf when_full;
};

static void put_part(const char *part, size_t length, void *self)
{
	struct bounded_output *output = self;
	if (length > output->room)
		longjmp(output->when_full, 1);
	output->room -= length;
	if (output->out)
		put_bytes(output->out, part, length);
}

/*
 * libiberty searches the whole pattern of a pack expansion before it prints any of it, so the bound
 * on output cannot stop that. This estimates the symbol's length with its back references spelled
 * out: each stands for at most all that came before the first use of it or of a later one. It does
 * not parse, so an identifier that looks like a back reference can make it guess too low.
 */
static bool has_costly_pack(const char *symbol)
{
	if (!strstr(symbol, "Dp") && !strstr(symbol, "sp") && !strstr(symbol, "sZ"))
		return false;
	uint64_t lengths[MAX_CPP_SYMBOL_LENGTH], total = 0;
	size_t known = 0;
	for (size_t at = 0; symbol[at] && total <= MAX_PACK_SEARCH; at++, total++) {
		if (symbol[at] != 'S')
			continue;
		const char *number = symbol + at + 1;
		size_t digits = strspn(number, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
		size_t index = digits ? saturating_add(strtoul(number, NULL, 36), 1) : 0;
		if (number[digits] != '_' || index >= MIN(at, ARRAY_SIZE(lengths)))
			continue;
		while (known <= index)
			lengths[known++] = total;
		total += lengths[index];
	}
	return total > MAX_PACK_SEARCH;
}

/*
 * With NULL for `out`, only tells whether it is well formed. This one of libiberty's demanglers
 * allocates nothing, so it can be left at any point.
 */
static bool put_cpp_symbol(struct writer *out, const char *symbol)
{
	struct bounded_output output = {.out = out, .room = MAX_DEMANGLED_LENGTH};
	if (setjmp(output.when_full))
		return false;
	return starts_with(symbol, "_Z") && !has_costly_pack(symbol) &&
	       cplus_demangle_v3_callback(symbol, DMGL_PARAMS, put_part, &output);
}

/* Rust goes first: its legacy symbols are well-formed C++ too. */
static bool put_symbol(struct writer *out, const char *symbol)
{
	if (put_rust_symbol(out, symbol))
		return true;
	out->buffer.count = 0;
	return put_cpp_symbol(out, symbol);
}

static void put_word(struct writer *out, const char *word, size_t length)
{
	SCOPED(writer_deinit) struct writer symbol = {0};
	SCOPED(writer_deinit) struct writer plain = {0};
	if (*word == '_')
		put_bytes(&symbol, word, length);
	if (*word == '_' && put_symbol(&plain, writer_text(&symbol)) && !plain.failure)
		put_bytes(out, plain.buffer.items, plain.buffer.count);
	else
		put_bytes(out, word, length);
}

void put_demangled(struct writer *out, const char *name)
{
	while (*name) {
		size_t length = strspn(name, SYMBOL_CHARACTERS);
		put_word(out, name, length);
		name += length;
		length = strcspn(name, SYMBOL_CHARACTERS);
		put_bytes(out, name, length);
		name += length;
	}
}

/* Whether the first `length` bytes of `symbol`, and then `ending`, are a well-formed symbol. */
static bool can_end_with(const char *symbol, size_t length, const char ending[static 4])
{
	char trial[MAX_CPP_SYMBOL_LENGTH + 4];
	memcpy(mempcpy(trial, symbol, length), ending, 4);
	return put_cpp_symbol(NULL, trial);
}

/*
 * "C4" may also lie within an identifier, or name the constructor that a lambda or a local class is
 * in. Only at the function's own name can the symbol end, and only with a variant that exists.
 */
size_t find_structor_variant(const char *symbol, const char *variants)
{
	if (!starts_with(symbol, "_Z"))
		return 0;
	for (const char *at = symbol; (at = strpbrk(at + 1, "CD"));) {
		size_t length = (size_t)(at + 1 - symbol);
		bool is_inherited = at[0] == 'C' && at[1] == 'I';
		char digit = at[1 + is_inherited];
		if (digit && strchr(variants, digit) && length <= MAX_CPP_SYMBOL_LENGTH &&
		    can_end_with(symbol, length, "2Ev") && !can_end_with(symbol, length, "9Ev"))
			return length + is_inherited;
	}
	return 0;
}
