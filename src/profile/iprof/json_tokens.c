#include "profile/iprof/json_tokens.h"

#include "base/arena.h"
#include "base/lines.h"

#include <setjmp.h>
#include <yajl/yajl_parse.h>

#define BLOCK_SIZE (128 * KIB)
/* yajl scans an unfinished token again with every block. */
#define MAX_TOKEN_SIZE (4 * MIB)
enum { MAX_DEPTH = 64 };

struct scanner {
	json_token_visitor *visit;
	void *self;
	struct error *error;
	unsigned depth;
	size_t bytes_without_token;

	/* yajl does not check its allocations, so one that fails jumps out of it. */
	struct arena arena;
	jmp_buf out_of_memory;
};

static void *allocate(void *context, size_t size)
{
	struct scanner *scanner = context;
	size_t *block = arena_alloc(&scanner->arena, sizeof(size) + size);
	if (!block)
		longjmp(scanner->out_of_memory, 1);
	*block = size;
	return block + 1;
}

static void *reallocate(void *context, void *old, size_t size)
{
	void *block = allocate(context, size);
	return old ? memcpy(block, old, MIN(size, ((size_t *)old)[-1])) : block;
}

static void leave_to_arena(UNUSED void *context, UNUSED void *block)
{
}

static int emit(struct scanner *scanner, enum json_token_kind kind, const void *text, size_t length)
{
	scanner->bytes_without_token = 0;
	scanner->depth -= kind == JSON_END;
	struct json_token token = {kind, scanner->depth, text, length};
	scanner->depth += kind == JSON_OBJECT || kind == JSON_ARRAY;
	scanner->error = scanner->depth > MAX_DEPTH
				 ? error_new(FINDING_DAMAGED, "nested more than %d deep", MAX_DEPTH)
				 : scanner->visit(scanner->self, &token);
	return !scanner->error;
}

static int on_null(void *scanner)
{
	return emit(scanner, JSON_LITERAL, "", 0);
}

static int on_boolean(void *scanner, UNUSED int value)
{
	return emit(scanner, JSON_LITERAL, "", 0);
}

static int on_number(void *scanner, const char *text, size_t length)
{
	return emit(scanner, JSON_NUMBER, text, length);
}

static int on_string(void *scanner, const unsigned char *text, size_t length)
{
	return emit(scanner, JSON_STRING, text, length);
}

static int on_key(void *scanner, const unsigned char *text, size_t length)
{
	return emit(scanner, JSON_KEY, text, length);
}

static int on_object(void *scanner)
{
	return emit(scanner, JSON_OBJECT, "", 0);
}

static int on_array(void *scanner)
{
	return emit(scanner, JSON_ARRAY, "", 0);
}

static int on_end(void *scanner)
{
	return emit(scanner, JSON_END, "", 0);
}

static const yajl_callbacks callbacks = {
	.yajl_null = on_null,
	.yajl_boolean = on_boolean,
	.yajl_number = on_number,
	.yajl_string = on_string,
	.yajl_start_map = on_object,
	.yajl_map_key = on_key,
	.yajl_end_map = on_end,
	.yajl_start_array = on_array,
	.yajl_end_array = on_end,
};

size_t json_byte_order_mark_size(const uint8_t *head)
{
	return starts_with((const char *)head, BYTE_ORDER_MARK) ? 3 : 0;
}

static struct error *failure(struct scanner *scanner, yajl_handle parser, uint64_t offset)
{
	if (scanner->error)
		return error_at(take_error(&scanner->error), "offset 0x%" PRIx64, offset);
	const char *reason = (const char *)yajl_get_error(parser, 0, NULL, 0);
	return error_damaged(offset, "not valid JSON (%.*s)", (int)strcspn(reason, "\n"), reason);
}

static struct error *scan(struct scanner *scanner, struct stream *in)
{
	yajl_alloc_funcs allocator = {allocate, reallocate, leave_to_arena, scanner};
	yajl_handle parser = yajl_alloc(&callbacks, &allocator, scanner);
	uint8_t *block = allocate(scanner, BLOCK_SIZE);
	size_t size;
	TRY(stream_read(in, block, json_byte_order_mark_size(in->head), &size));
	do {
		uint64_t offset = in->offset;
		TRY(stream_read(in, block, BLOCK_SIZE, &size));
		if (scanner->bytes_without_token > MAX_TOKEN_SIZE + BLOCK_SIZE)
			return error_damaged(offset, "a value is longer than %zu MiB",
					     MAX_TOKEN_SIZE / MIB);
		scanner->bytes_without_token += size;
		if (yajl_parse(parser, block, size) != yajl_status_ok)
			return failure(scanner, parser, offset + yajl_get_bytes_consumed(parser));
	} while (size == BLOCK_SIZE);

	if (scanner->depth > 0)
		return error_damaged(in->offset, "the file is cut short");
	return yajl_complete_parse(parser) == yajl_status_ok ? NULL
							     : failure(scanner, parser, in->offset);
}

static struct error *scan_or_run_out(struct scanner *scanner, struct stream *in)
{
	if (setjmp(scanner->out_of_memory))
		return error_no_memory();
	return scan(scanner, in);
}

struct error *json_each_token(struct stream *in, json_token_visitor *visit, void *self)
{
	struct scanner scanner = {.visit = visit, .self = self};
	struct error *error = scan_or_run_out(&scanner, in);
	arena_deinit(&scanner.arena);
	return error;
}
