#include "base/file_guard.h"

#include "base/folder.h"

#include <unistd.h>

static _Thread_local struct file_guard *current;

void file_guard_begin(struct file_guard *guard)
{
	current = guard;
}

void file_guard_end(struct file_guard *guard)
{
	current = NULL;
	map_deinit(&guard->inputs);
}

struct file_guard *file_guard_current(void)
{
	return current;
}

static struct error *note(const struct stat *file, bool may_be_replaced)
{
	if (!current || !S_ISREG(file->st_mode))
		return NULL;
	struct guarded_file wanted = {.key = {file->st_dev, file->st_ino}};
	pthread_mutex_lock(&current->lock);
	struct guarded_file *input = map_insert(&current->inputs, &wanted.key);
	if (input)
		input->may_be_replaced |= may_be_replaced;
	pthread_mutex_unlock(&current->lock);
	return input ? NULL : error_no_memory();
}

struct error *file_guard_add_input(const struct stat *file)
{
	if (current && !S_ISREG(file->st_mode) && !S_ISDIR(file->st_mode))
		current->has_read_pipe = true;
	return note(file, false);
}

struct error *file_guard_allow_replacing(const char *path)
{
	struct stat file;
	return stat_input(path, &file) ? note(&file, true) : NULL;
}

bool file_guard_protects(const struct stat *file)
{
	if (!current)
		return false;
	struct guarded_file wanted = {.key = {file->st_dev, file->st_ino}};
	pthread_mutex_lock(&current->lock);
	const struct guarded_file *input = map_find(&current->inputs, &wanted.key);
	bool protects = input && !input->may_be_replaced;
	pthread_mutex_unlock(&current->lock);
	return protects;
}

static bool swap_temporary(char *old, char *new)
{
	for (size_t i = 0; i < MAX_TEMPORARIES; i++)
		if (atomic_compare_exchange_strong(&current->temporaries[i], &(char *){old}, new))
			return true;
	return false;
}

void file_guard_add_temporary(char *path)
{
	if (current)
		swap_temporary(NULL, path);
}

/* If it is gone, a signal handler is using the name, and is about to end the process. */
void file_guard_drop_temporary(char *path)
{
	if (current && path && !swap_temporary(path, NULL) && current->is_removing)
		for (;;)
			pause();
}

void file_guard_remove_temporaries(struct file_guard *guard)
{
	guard->is_removing = true;
	for (size_t i = 0; i < MAX_TEMPORARIES; i++) {
		char *path = atomic_exchange(&guard->temporaries[i], NULL);
		if (path)
			remove_tree(path);
	}
}
