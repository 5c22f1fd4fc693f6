#!/bin/sh
# Stands in for a compiler, a compiler cache or strip: adds the flags that rebuild.sh chose, after
# the project's own, and runs the real tool. A file beside it names that tool and its family.
#
#   PGOKIT_GCC, _CLANG, _RUSTC, _GO   flags for that compiler, as shell words
#   PGOKIT_LINK                       flags for each link by a C compiler, likewise
#   PGOKIT_SYMBOLS                    if set: keep symbols, and make line tables
#   PGOKIT_ORIGIN                     if set: programs look for libraries beside themselves first
#   PGOKIT_ROOT, PGOKIT_PATH          the project's folder, and PATH without the wrappers
#   PGOKIT_NOTES, PGOKIT_MIRROR       from `pgokit optimize` itself: where to list the calls and
#                                     keep link maps, and the folder that holds its copy of the project
set -u
name=${0##*/}
{
	read -r family
	IFS= read -r real
} <"${0%/*}/.$name"

# note ACTION OPTIMISED OUTPUT
note() {
	[ -z "${PGOKIT_NOTES-}" ] || printf '%s\n' "$name $1 $2 ${3##*/}" >>"$PGOKIT_NOTES/calls"
}

run_c_compiler() {
	# ccache, in a compiler's name, would find this wrapper again.
	PATH=$PGOKIT_PATH
	# Tests of features must get the answers that they get without a profile.
	case $PWD in */CMakeTmp* | */CMakeScratch/* | */CompilerId* | */meson-private/*) exec "$real" "$@" ;; esac
	action=link optimised=0 lines='' source='' input='' output='' previous=''
	for word; do
		[ "$previous" != -o ] || output=$word
		previous=$word
		case $word in
		-E | -M | -MM | -fsyntax-only | --version | --help* | -Wl,--version | -Wl,-v | conftest.*) exec "$real" "$@" ;;
		-c | -S) action=compile ;;
		-r) action=partial ;;
		-O0) optimised=0 ;;
		-O*) optimised=1 ;;
		-g0) lines='' ;;
		-g | -g[123] | -ggdb* | -gdwarf* | -gline-tables-only | -gmlt) lines=1 ;;
		-*) ;;
		*.[cCm] | *.cc | *.cpp | *.cxx | *.c++) source=$word input=1 ;;
		*) input=1 ;;
		esac
	done
	[ -n "$input" ] || exec "$real" "$@"
	[ "$action" != partial ] || [ -n "$source" ] || exec "$real" "$@"
	if [ -z "$source" ]; then
		note link 0 "$output"
	else
		note compile "$optimised" "${output:-${source%.*}.o}"
	fi

	if [ -n "${PGOKIT_SYMBOLS-}" ]; then
		count=$#
		for word; do
			case $word in
			-s | -gsplit-dwarf*) continue ;;
			-Wl,*)
				word=$(printf '%s,' "$word" | sed -E ':a; s/,(-s|-S|-x|--?strip-all|--?strip-debug|--discard-all),/,/; ta; s/,$//')
				[ "$word" != -Wl ] || continue
				;;
			esac
			set -- "$@" "$word"
		done
		shift "$count"
		[ -n "$lines" ] || set -- "$@" -g1
	fi
	[ -z "${PGOKIT_MIRROR-}" ] || set -- "-ffile-prefix-map=$PGOKIT_MIRROR=" "$@"

	flags=
	case $family in
	gcc)
		flags=${PGOKIT_GCC-}
		# GCC names a .gcda file after the object's whole path, which differs between checkouts.
		case $PWD/ in "$PGOKIT_ROOT"/*) prefix=$PGOKIT_ROOT ;; *) prefix=$PWD ;; esac
		case $flags in *-fprofile-generate* | *-fprofile-use*)
			set -- "$@" "-fprofile-prefix-path=$prefix"
			case $action:$output in compile:"$PGOKIT_ROOT"/*)
				set -- "$@" -dumpdir '' -dumpbase "${output#"$PGOKIT_ROOT"/}"
				;;
			esac
			;;
		esac
		;;
	clang) flags=${PGOKIT_CLANG:+--start-no-unused-arguments $PGOKIT_CLANG --end-no-unused-arguments} ;;
	esac
	if [ "$action" = link ]; then
		flags="$flags ${PGOKIT_LINK-}"
		[ -z "${PGOKIT_ORIGIN-}" ] || set -- "-Wl,-rpath,\$ORIGIN" "$@"
		[ -z "${PGOKIT_NOTES-}" ] || set -- -Xlinker "-Map=$PGOKIT_NOTES/$$.map" "$@"
	fi
	eval "exec \"\$real\" \"\$@\" $flags"
}

run_rustc() {
	crate='' output='' source='' optimised=0 lines='' previous=''
	for word; do
		[ "$previous" != --crate-name ] || crate=$word
		[ "$previous" != -o ] || output=${word##*/}
		previous=$word
		case $word in
		--print* | -vV | -V | --version) exec "$real" "$@" ;;
		*.rs) source=${word##*/} ;;
		-O | *opt-level=[123sz]) optimised=1 ;;
		*debuginfo=0 | *debuginfo=none) lines='' ;;
		-g | *debuginfo=[12] | *debuginfo=full | *debuginfo=limited) lines=1 ;;
		esac
	done
	# The names of its objects start with this.
	crate=${output:-${crate:-$source}}
	note compile "$optimised" "${crate%%[-.]*}"
	# Cargo does not optimise build scripts and macros, which are no part of the program.
	[ "$optimised" = 1 ] || PGOKIT_GCC='' PGOKIT_CLANG='' PGOKIT_LINK='' exec "$real" "$@"
	if [ -n "${PGOKIT_SYMBOLS-}" ]; then
		set -- "$@" -Cstrip=none -Csplit-debuginfo=off
		[ -n "$lines" ] || set -- "$@" -Cdebuginfo=1
	fi
	case ${PGOKIT_RUSTC-} in *-Z*) export RUSTC_BOOTSTRAP=1 ;; esac
	eval "exec \"\$real\" \"\$@\" ${PGOKIT_RUSTC-}"
}

run_go() {
	# Go's cache knows nothing of what a wrapper would add for cgo.
	PATH=$PGOKIT_PATH
	count=$# previous='' added=''
	for word; do
		case ${PGOKIT_SYMBOLS:+keep}:$previous:$word in
		keep:-ldflags:* | keep:--ldflags:* | keep:*:-ldflags=* | keep:*:--ldflags=*)
			word="$word -s=false -w=false"
			;;
		esac
		case ${PGOKIT_GO:+own}:$previous:$word in
		own:-pgo:* | own:*:-pgo | own:*:-pgo=*) ;;
		*) set -- "$@" "$word" ;;
		esac
		case $added:$word in :build | :install)
			note compile 1 ''
			eval "set -- \"\$@\" ${PGOKIT_GO-}"
			added=1
			;;
		esac
		previous=$word
	done
	shift "$count"
	exec "$real" "$@"
}

# rebuild.sh strips the result itself.
run_strip() {
	note strip 0 ''
	[ -n "${PGOKIT_SYMBOLS-}" ] || exec "$real" "$@"
	input='' output='' previous=''
	for word; do
		case $previous:$word in
		*:--version | *:-V | *:--help) exec "$real" "$@" ;;
		-o:*) output=$word ;;
		*:-*) ;;
		*) input=$word ;;
		esac
		previous=$word
	done
	[ -z "$output" ] || [ "$output" = "$input" ] || cp -- "$input" "$output"
}

case $family in
rustc) run_rustc "$@" ;;
go) run_go "$@" ;;
strip) run_strip "$@" ;;
# A cache would not see the flags that are added here. It would give, and keep, the wrong objects.
cache) case ${1--} in -*) exec "$real" "$@" ;; *) exec "$@" ;; esac ;;
*) run_c_compiler "$@" ;;
esac
