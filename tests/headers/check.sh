#!/usr/bin/env bash
# What the headers promise to the code around them. Usage: check.sh CHECK
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
include=$here/../../include
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

compile() { "$CXX" -std=c++20 -I "$include" -idirafter "${XXHASH:-.}" -idirafter /usr/include/postgresql -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror "$@"; }
fail() { echo "$*" >&2; exit 1; }
# A grep that may find nothing. In an `if`, a grep that cannot read its files would pass as that.
search() { grep "$@" || [ $? = 1 ]; }

# Each wrong type gives one error, whose notes say what is wanted.
wrong_types() {
    while IFS='|' read -r code words; do
        printf '#include <functional>\n#include <shardring/placement/ring.hpp>\n#include <shardring/planning/moved_keys.hpp>\nvoid f() { %s; }\n' "$code" >wrong.cpp
        if compile -fsyntax-only wrong.cpp 2>errors; then fail "compiles: $code"; fi
        [ "$(grep -c 'error:' errors)" = 1 ] || fail "$code: $(cat errors)"
        grep -q "$words" errors || fail "$code: $(cat errors)"
    done <<'END'
(void)shardring::Ring<int>().locate(1.5)|floating point and pointers are not keys
(void)shardring::Ring<int>().locate(true)|a key is text
shardring::Ring<std::string_view>* ring [[maybe_unused]]|would dangle
shardring::Ring<int, std::hash<std::string_view>>* ring [[maybe_unused]]|std::hash differs
struct S { int shard_id() const; }; shardring::Ring<S>* ring [[maybe_unused]]|not a member
struct H : shardring::Xxh3 { std::uint64_t point(std::string_view, std::size_t) { return 0; } }; shardring::Ring<int, H>{1}|const member
shardring::Ring<int> r; (void)shardring::moved_keys(r, r, std::map<int, int>())|add a function for the key
END
}

# A user's own xxHash, before or after ours, in two translation units.
xxhash() {
    local ours='#include <shardring/core/xxhash.hpp>' theirs='#include <xxhash.h>' setting
    local same='(XXH3_64bits("abc", 3) == 0x78af5f94892f3950 && shardring::Xxh3{}("abc") == 0x78af5f94892f3950)'
    for setting in XXH_INLINE_ALL XXH_STATIC_LINKING_ONLY USER_PLAIN; do
        printf '%s\n' "#define $setting" "$theirs" "$ours" "bool first() { return $same; }" >first.cpp
        printf '%s\n' "$ours" "#define $setting" "$theirs" 'bool first();' "int main() { return first() && $same ? 0 : 1; }" >second.cpp
        compile first.cpp second.cpp -o both
        ./both
    done
    # Its structs keep their names, so a function links with a file that lacks our headers.
    local low='unsigned long long low(XXH128_hash_t hash, XXH3_state_t*)'
    local main='int main() { XXH3_state_t state; return low(XXH3_128bits("a", 1), &state) != XXH3_128bits("a", 1).low64; }'
    for setting in USER_PLAIN 'XXH_NAMESPACE mine_'; do
        theirs=$'#define '$setting$'\n#define XXH_STATIC_LINKING_ONLY\n#include <xxhash.h>'
        printf '%s\n' '#define XXH_IMPLEMENTATION' "$theirs" "$low { return hash.low64; }" >library.cpp
        compile -c library.cpp
        for order in "$ours"$'\n'"$theirs" "$theirs"$'\n'"$ours"; do
            printf '%s\n' "$order" "$low;" "$main" >user.cpp
            compile user.cpp library.o -o both
            ./both
        done
    done
    mkdir old
    echo '#define XXH_VERSION_NUMBER 704' >old/xxhash.h
    if compile -I old -fsyntax-only first.cpp 2>errors; then fail "xxHash 0.7 is accepted"; fi
    grep -q 'needs xxHash 0.8.0' errors
}

# Our macros are the version's and one attribute; a folder includes only those that it may.
hygiene() {
    cd "$include/shardring"
    found=$(grep -rhE '^#\s*define' . | search -v -e SHARDRING_VERSION -e SHARDRING_LIFETIMEBOUND -e 'define XXH')
    [ -z "$found" ] || fail "a macro leaks: $found"
    while read -r folder allowed; do
        found=$(search -rE '^#include "' "$folder" | search -vE "\"shardring(/($allowed)/| needs)")
        [ -z "$found" ] || fail "$folder includes too much: $found"
    done <<'END'
util util
core util|core
erasure util|core|erasure
placement util|core|erasure|placement
routing util|core|erasure|placement|routing
planning util|core|erasure|placement|planning
cache util|core|erasure|placement|routing|planning|cache|store
compat util|core|placement|compat
store util|core|erasure|placement|routing|planning|store
END
    [ "$(grep -rl '<xxhash.h>' .)" = ./core/inlined_xxhash.hpp ] || fail "xxhash.h is included twice"
    found=$(grep -rlE '<(nlohmann/|hiredis/|libpq|libmemcached/)' . | search -v -e '^./store/' -e '^./cache/memcached')
    [ -z "$found" ] || fail "an optional dependency outside store/: $found"
}

old_standard() {
    for header in shardring placement/ring compat/nginx store/json migration/migrator; do
        if echo "#include <shardring/$header.hpp>" | compile -std=c++17 -fsyntax-only -x c++ - 2>errors; then fail "C++17 is accepted"; fi
        [ "$(grep -c 'error:' errors)" = 1 ] || fail "$header: $(cat errors)"
        grep -q 'needs C++20' errors
    done
}

# Only where the compiler has the attribute.
dangling() {
    printf '%s\n' '#if __has_cpp_attribute(clang::lifetimebound)' has_attribute '#endif' | compile -E -x c++ - >probe
    grep -q has_attribute probe || return 0
    for code in 'shardring::Ring<int>{1}.locate(1)' 'shardring::BoundedLoads(shardring::Ring<int>{1}).acquire(1).node()'; do
        printf '#include <shardring/shardring.hpp>\nint f() { const auto& node = %s; return node; }\n' "$code" >dangling.cpp
        if compile -fsyntax-only dangling.cpp 2>errors; then fail "no warning: $code"; fi
        grep -q Wdangling errors
    done
}

no_exceptions() {
    printf '%s\n' '#include <shardring/shardring.hpp>' 'int main() {' \
        'const shardring::AnyDistributor<int, int> any = shardring::Ring<int>();' \
        'if (!any.check_members({{1, {-1}}})) return 0;' 'return any.locate(1); }' >abort.cpp
    compile -fno-exceptions -fno-rtti abort.cpp -o abort
    if (ulimit -c 0 && ./abort) 2>errors; then fail "no abort"; fi
    grep 'shardring: there is no node' errors
}

# Each header, and each example, since the tests compile those together. Slow, so only .ci/run calls it.
alone() {
    export -f compile
    export include
    { find "$here/../../examples" -name '*.cpp' -print0 && find "$include" -name '*.hpp' -print0; } |
        xargs -0 -n 1 -P "$(getconf _NPROCESSORS_ONLN)" bash -c 'echo "#include \"$0\"" | compile -DPOSTGRES_PROGRAMS=\"\" -fsyntax-only -x c++ -'
}

"$1"
