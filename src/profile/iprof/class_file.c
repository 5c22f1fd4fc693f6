/* Chapter 4 of the Java Virtual Machine Specification. */
#include "profile/iprof/class_file.h"

#define CLASS_MAGIC 0xcafebabe

enum constant_tag {
	TAG_UTF8 = 1,
	TAG_INTEGER = 3,
	TAG_FLOAT,
	TAG_LONG,
	TAG_DOUBLE,
	TAG_CLASS,
	TAG_STRING,
	TAG_FIELD,
	TAG_METHOD,
	TAG_INTERFACE_METHOD,
	TAG_NAME_AND_TYPE,
	TAG_METHOD_HANDLE = 15,
	TAG_METHOD_TYPE,
	TAG_DYNAMIC,
	TAG_INVOKE_DYNAMIC,
	TAG_MODULE,
	TAG_PACKAGE,
};

static const uint8_t constant_sizes[UINT8_MAX + 1] = {
	[TAG_INTEGER] = 4,	 [TAG_FLOAT] = 4,	   [TAG_LONG] = 8,
	[TAG_DOUBLE] = 8,	 [TAG_CLASS] = 2,	   [TAG_STRING] = 2,
	[TAG_FIELD] = 4,	 [TAG_METHOD] = 4,	   [TAG_INTERFACE_METHOD] = 4,
	[TAG_NAME_AND_TYPE] = 4, [TAG_METHOD_HANDLE] = 3,  [TAG_METHOD_TYPE] = 2,
	[TAG_DYNAMIC] = 4,	 [TAG_INVOKE_DYNAMIC] = 4, [TAG_MODULE] = 2,
	[TAG_PACKAGE] = 2,
};

struct constant {
	uint8_t tag;
	struct cursor content;
};

typedef VEC(struct constant) constant_pool;

static struct error *read_constants(struct cursor *in, constant_pool *pool)
{
	size_t count = class_u16(in);
	TRY_ALLOC(vec_reset(pool, count));
	for (size_t i = 1; i < count; i++) {
		uint8_t tag = cursor_u8(in);
		if (!in->failed && tag != TAG_UTF8 && !constant_sizes[tag])
			return error_damaged(cursor_offset(in) - 1,
					     "constant %zu has the unknown tag %u", i, tag);
		size_t size = tag == TAG_UTF8 ? class_u16(in) : constant_sizes[tag];
		pool->items[i] = (struct constant){tag, cursor_take(in, size)};
		i += tag == TAG_LONG || tag == TAG_DOUBLE;
	}
	return cursor_error(in, "the constant pool");
}

/* Reads an index, and gives the constant that it names. */
static struct error *read_constant(struct cursor *in, const constant_pool *pool,
				   enum constant_tag tag, const char *what, struct cursor *content)
{
	size_t index = class_u16(in);
	TRY(cursor_error(in, what));
	if (index >= pool->count || pool->items[index].tag != tag)
		return error_damaged(cursor_offset(in) - 2, "%s cannot be constant %zu", what,
				     index);
	*content = pool->items[index].content;
	return NULL;
}

static struct error *read_text(struct cursor *in, const constant_pool *pool, const char *what,
			       struct class_text *text)
{
	struct cursor content;
	TRY(read_constant(in, pool, TAG_UTF8, what, &content));
	*text = (struct class_text){(const char *)content.at, cursor_left(&content)};
	return NULL;
}

typedef struct error *attribute_reader(struct cursor *in, const constant_pool *pool, void *target);

/* Reads a list of attributes, of which those called `wanted` go to `read`. */
static struct error *read_attributes(struct cursor *in, const constant_pool *pool,
				     const char *wanted, attribute_reader *read, void *target)
{
	for (size_t left = class_u16(in); left > 0; left--) {
		struct class_text name;
		TRY(read_text(in, pool, "an attribute's name", &name));
		struct cursor content = cursor_take(in, class_u32(in));
		TRY(cursor_error(in, "an attribute"));
		if (name.length == strlen(wanted) && memcmp(name.at, wanted, name.length) == 0)
			TRY(read(&content, pool, target));
	}
	return cursor_error(in, "a list of attributes");
}

static struct error *read_lines(struct cursor *in, UNUSED const constant_pool *pool, void *target)
{
	struct class_method *method = target;
	for (size_t left = class_u16(in); left > 0 && !in->failed; left--) {
		struct class_line line = {.bci = class_u16(in)};
		line.line = class_u16(in);
		if (line.bci >= cursor_left(&method->code))
			return error_damaged(cursor_offset(in), "a line starts outside the code");
		TRY_ALLOC(vec_push(&method->lines, line));
	}
	return cursor_error(in, "LineNumberTable");
}

static struct error *read_code(struct cursor *in, const constant_pool *pool, void *target)
{
	struct class_method *method = target;
	if (method->code.at)
		return error_damaged(cursor_offset(in), "a method has two Code attributes");
	cursor_skip(in, 4); /* sizes of the stack and the locals */
	uint32_t size = class_u32(in);
	method->code = cursor_take(in, size);
	TRY(cursor_error(in, "Code"));
	if (size == 0 || size > UINT16_MAX)
		return error_damaged(cursor_offset(&method->code), "code of %u bytes", size);
	for (size_t left = class_u16(in); left > 0 && !in->failed; left--) {
		cursor_skip(in, 4); /* the range */
		uint16_t handler = class_u16(in);
		cursor_skip(in, 2); /* the type */
		if (handler >= size)
			return error_damaged(cursor_offset(in), "a handler lies outside the code");
		TRY_ALLOC(vec_push(&method->handlers, handler));
	}
	return read_attributes(in, pool, "LineNumberTable", read_lines, method);
}

static struct error *read_methods(struct cursor *in, const constant_pool *pool,
				  struct class_file *file)
{
	for (size_t left = class_u16(in); left > 0; left--) {
		struct class_method *method = vec_add(&file->methods);
		TRY_ALLOC(method);
		cursor_skip(in, 2); /* access */
		TRY(read_text(in, pool, "a method's name", &method->name));
		TRY(read_text(in, pool, "a method's descriptor", &method->descriptor));
		TRY(read_attributes(in, pool, "Code", read_code, method));
		file->methods.count -= !method->code.at;
	}
	return NULL;
}

static void skip_fields(struct cursor *in)
{
	for (size_t fields = class_u16(in); fields > 0; fields--) {
		cursor_skip(in, 6); /* access, name and descriptor */
		for (size_t attributes = class_u16(in); attributes > 0; attributes--) {
			cursor_skip(in, 2);
			cursor_skip(in, class_u32(in));
		}
	}
}

static struct error *read_source_file(struct cursor *in, const constant_pool *pool, void *text)
{
	return read_text(in, pool, "SourceFile", text);
}

struct error *class_file_parse(struct class_file *file, const void *bytes, size_t size)
{
	*file = (struct class_file){0};
	if (size < 4 || __builtin_bswap32((uint32_t)load_number(bytes, 4)) != CLASS_MAGIC)
		return error_damaged(0, "this is not a class file");
	struct cursor in = cursor_over(bytes, size, 0), this_class;
	SCOPED(vec_deinit) constant_pool pool = {0};
	cursor_skip(&in, 8); /* magic and version */
	TRY(read_constants(&in, &pool));
	cursor_skip(&in, 2); /* access */
	TRY(read_constant(&in, &pool, TAG_CLASS, "the class", &this_class));
	TRY(read_text(&this_class, &pool, "the class's name", &file->name));
	cursor_skip(&in, 2);			   /* the superclass */
	cursor_skip_array(&in, class_u16(&in), 2); /* interfaces */
	skip_fields(&in);
	TRY(cursor_error(&in, "the list of interfaces or fields"));
	TRY(read_methods(&in, &pool, file));
	return read_attributes(&in, &pool, "SourceFile", read_source_file, &file->source_file);
}

void class_file_deinit(struct class_file *file)
{
	vec_each(method, &file->methods) {
		vec_deinit(&method->handlers);
		vec_deinit(&method->lines);
	}
	vec_deinit(&file->methods);
}
