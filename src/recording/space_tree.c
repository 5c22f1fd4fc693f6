#include "recording/space_tree.h"

static const struct space_node *next_of_any_age(const struct space_node *at, uint64_t address)
{
	const struct space_node *found = NULL;
	while (at) {
		found = at->mapping.end > address ? at : found;
		at = at->mapping.end > address ? at->lower : at->higher;
	}
	return found;
}

const struct space_node *address_space_next(struct address_space space, uint64_t address)
{
	const struct space_node *node = next_of_any_age(space.root, address);
	while (node && node->since > space.time)
		node = next_of_any_age(space.root, node->mapping.end);
	return node;
}

const struct space_node *address_space_node(struct address_space space, uint64_t address)
{
	const struct space_node *at = space.root;
	while (at && address - at->mapping.start >= at->mapping.end - at->mapping.start)
		at = address < at->mapping.start ? at->lower : at->higher;
	return at && at->since <= space.time ? at : NULL;
}

const struct mapping *address_space_find(struct address_space space, uint64_t address)
{
	const struct space_node *node = address_space_node(space, address);
	return node && node->mapping.target ? &node->mapping : NULL;
}

/* NULL without memory. */
static struct space_node *own(const struct space_editor *editor, struct space_node *node)
{
	if (node->edition != editor->edition)
		node = arena_copy(editor->arena, node, sizeof(*node));
	if (node)
		node->edition = editor->edition;
	return node;
}

/* The two parts of a tree, and the last node of the lower one, which is the editor's own. */
struct halves {
	struct space_node *lower, *higher, *last;
};

/* Those that start below `address` are the lower half. */
static struct error *split(const struct space_editor *editor, struct space_node *at,
			   uint64_t address, struct halves *halves)
{
	struct space_node **lower = &halves->lower, **higher = &halves->higher;
	halves->last = NULL;
	while (at) {
		TRY_ALLOC(at = own(editor, at));
		if (at->mapping.start < address) {
			halves->last = *lower = at;
			lower = &at->higher;
			at = at->higher;
		} else {
			*higher = at;
			higher = &at->lower;
			at = at->lower;
		}
	}
	*lower = *higher = NULL;
	return NULL;
}

/* Puts all of `higher` after the editor's tree. */
static struct error *append(struct space_editor *editor, struct space_node *higher)
{
	struct space_node *lower = editor->root, **link = &editor->root;
	while (lower && higher) {
		bool lower_is_above = lower->priority > higher->priority;
		TRY_ALLOC(*link = own(editor, lower_is_above ? lower : higher));
		link = lower_is_above ? &(*link)->higher : &(*link)->lower;
		*(lower_is_above ? &lower : &higher) = *link;
	}
	*link = lower ? lower : higher;
	return NULL;
}

static struct error *append_new(struct space_editor *editor, struct space_node content)
{
	content.lower = content.higher = NULL;
	content.priority = (uint32_t)random_below(editor->chance, UINT32_MAX);
	content.edition = editor->edition;
	struct space_node *node = arena_copy(editor->arena, &content, sizeof(content));
	TRY_ALLOC(node);
	return append(editor, node);
}

struct error *space_overlay(struct space_editor *editor, struct space_node node)
{
	struct halves before, covered;
	uint64_t start = node.mapping.start, end = node.mapping.end;
	TRY(split(editor, editor->root, start, &before));
	TRY(split(editor, before.higher, end, &covered));
	const struct space_node *last = covered.last ? covered.last : before.last;
	struct space_node rest = last ? *last : (struct space_node){0};
	if (before.last)
		before.last->mapping.end = MIN(before.last->mapping.end, start);

	editor->root = before.lower;
	if (node.file)
		TRY(append_new(editor, node));
	if (rest.mapping.end > end) {
		rest.mapping.offset += end - rest.mapping.start;
		rest.mapping.start = end;
		TRY(append_new(editor, rest));
	}
	return append(editor, covered.higher);
}
