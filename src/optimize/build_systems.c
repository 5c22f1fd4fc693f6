#include "optimize/build_systems.h"

#include "optimize/sources.h"

#define JOBS "\"$(nproc)\""

/* The first that fits is taken. A Makefile often only calls one of those before it. */
static const struct build_system systems[] = {
	{"Cargo",
	 {"Cargo.toml"},
	 .command = "rm -rf " BUILD_FOLDER " && cargo build --release --target-dir " BUILD_FOLDER},
	{"Go", {"go.mod"}, .command = "go build -o " BUILD_FOLDER "/ ./..."},
	{"Meson",
	 {"meson.build"},
	 .command = "rm -rf " BUILD_FOLDER " && meson setup --buildtype=release " BUILD_FOLDER
		    " && meson compile -C " BUILD_FOLDER},
	{"CMake",
	 {"CMakeLists.txt"},
	 .command = "rm -rf " BUILD_FOLDER " && cmake -DCMAKE_BUILD_TYPE=Release -B " BUILD_FOLDER
		    " && cmake --build " BUILD_FOLDER " --parallel " JOBS},
	/* Before `configure`, to keep the options that a project was configured with. */
	{"Make",
	 {"GNUmakefile", "makefile", "Makefile"},
	 .command = "make clean >/dev/null 2>&1; make -j" JOBS,
	 .ask_compilers =
		 "make -s --eval 'pgokit-compilers: ; @: $(info CC=$(CC))$(info CXX=$(CXX))' "
		 "pgokit-compilers"},
	{"configure", {"configure"}, .command = "./configure && make -j" JOBS},
};

struct error *find_build_system(struct texts *texts, const char *root,
				const struct build_system **found)
{
	for (*found = systems; *found != systems + ARRAY_SIZE(systems); ++*found)
		for (const char *const *mark = (*found)->marks; *mark; mark++)
			if (file_exists(text_of(texts, "%s/%s", root, *mark)))
				return NULL;
	return error_fix(error_new(FINDING_NO_BUILD_SYSTEM,
				   "%s has no Cargo.toml, go.mod, meson.build, CMakeLists.txt, "
				   "Makefile or configure",
				   root),
			 "run this in the project's folder, or give --build COMMAND");
}
