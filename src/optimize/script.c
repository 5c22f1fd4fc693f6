#include "optimize/script.h"

#include <src/optimize/wrapper.h> /* made from wrapper.sh */

void add_flags(struct project *project, const char **flags, const char *more)
{
	*flags = *flags ? TEXT("%s %s", *flags, more) : more;
}

void add_profile(struct recipe *recipe, const char *route, uint64_t id)
{
	recipe->profiles[recipe->profiles[0] != NULL] = route;
	recipe->profiles_id = hash_mix(recipe->profiles_id, id);
}

static void put_export(struct project *project, struct writer *out, const char *name,
		       const char *value)
{
	if (value)
		put_format(out, "export %s=%s\n", name, quoted(&project->texts, value));
}

static void put_stand_ins(struct project *project, struct writer *out)
{
	put_text(out, "stand_in() {\n"
		      "\treal=$(command -v \"$2\") || return 0\n"
		      "\tinstall \"$here/wrapper.sh\" \"$wrappers/${2##*/}\"\n"
		      "\tprintf '%s\\n' \"$1\" \"$real\" >\"$wrappers/.${2##*/}\"\n"
		      "}\n");
	/* Until the baseline is built, any of the tools may turn out to be used. */
	bool knows_tools = project->toolchain.versions != 0;
	vec_each(tool, &project->toolchain.tools) {
		if (knows_tools && tool->family != FAMILY_CACHE && !tool->has_run &&
		    !tool->is_chosen)
			continue;
		put_format(out, "stand_in %s %s\n", family_name(tool->family),
			   quoted(&project->texts, tool->real));
		/* Cargo may be set up for another rustc than that on PATH, or for a cache. */
		if (tool->family == FAMILY_RUSTC &&
		    (tool->is_chosen || strcmp(tool->name, "rustc") == 0))
			put_format(out, "export RUSTC=\"$wrappers/%s\" RUSTC_WRAPPER=\n",
				   tool->name);
	}
}

static void put_flags(struct project *project, const struct recipe *recipe, struct writer *out)
{
	static const char *const names[] = {"PGOKIT_GCC", "PGOKIT_CLANG", "PGOKIT_RUSTC",
					    "PGOKIT_GO"};
	for (enum family compiler = 0; compiler < COMPILERS; compiler++)
		if (uses(project, compiler))
			put_export(project, out, names[compiler], recipe->flags[compiler]);
	put_export(project, out, "PGOKIT_LINK", recipe->link_flags);
	if (recipe->keeps_symbols)
		put_text(out, "export PGOKIT_SYMBOLS=1\n");
	if (project->products.count > 1)
		put_text(out, "export PGOKIT_ORIGIN=1\n");
}

const char *build_lines(struct project *project, const struct recipe *recipe)
{
	SCOPED(writer_deinit) struct writer out = {0};
	vec_each(variable, &project->toolchain.variables) {
		int length = (int)strcspn(*variable, "=");
		put_export(project, &out, TEXT("%.*s", length, *variable), *variable + length + 1);
	}
	put_text(&out, "wrappers=$(mktemp -d)\n"
		       "trap 'rm -rf \"$wrappers\"' EXIT\n");
	put_stand_ins(project, &out);
	put_flags(project, recipe, &out);
	put_format(&out,
		   "export PGOKIT_ROOT=\"$PWD\" PGOKIT_PATH=\"$PATH\" CCACHE_DISABLE=1\n"
		   "PATH=$wrappers:$PATH sh -c %s\n",
		   quoted(&project->texts, project->build));
	return keep_text(&project->texts, &out);
}

const char *finishing_lines(struct project *project, const struct recipe *recipe,
			    const char *folder)
{
	SCOPED(writer_deinit) struct writer out = {0};
	for (size_t i = 0; i < project->products.count; i++) {
		const char *name = product_name(project, i),
			   *from = product_path(&project->texts, folder ? folder : ".",
						folder ? name : project->products.items[i]),
			   *to = TEXT("\"$here\"/%s", quoted(&project->texts, name));
		from = quoted(&project->texts, from);
		bool is_rewritten = recipe->rewriter && i == recipe->rewritten;
		if (is_rewritten)
			put_format(&out, "%s %s -o %s\n", recipe->rewriter, from, to);
		else
			put_format(&out, "install %s %s\n", from, to);
		const char *strip = is_rewritten ? recipe->strip : "strip";
		if (strip && recipe->keeps_symbols && !project->has_symbols)
			put_format(&out, "%s %s\n", strip, to);
		else if (!is_rewritten && recipe->keeps_symbols && !project->has_debug_info)
			put_format(&out, "strip --strip-debug %s\n", to);
	}
	return keep_text(&project->texts, &out);
}

struct error *save_wrapper(struct project *project, const char *folder)
{
	return save_file(TEXT("%s/wrapper.sh", folder), WRAPPER_SCRIPT, strlen(WRAPPER_SCRIPT));
}
