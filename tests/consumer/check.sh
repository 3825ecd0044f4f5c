#!/usr/bin/env bash
# Builds and runs the README's program outside the source tree, and with CMake a program for each component.
# Usage: check.sh find_package|add_subdirectory|FetchContent|pkg-config|include|cpack|meson|conan|vcpkg VERSION COMPONENT...
set -euo pipefail
way=$1 version=$2 components=("${@:3}")
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

mkdir library
cp -R "$root"/{CMakeLists.txt,CMakePresets.json,LICENSE,cmake,include,meson.build,conanfile.py,test_package,ports} library
cp -R "$root/tests/consumer/project" project
{
    awk '/^```$/ && inside { exit } inside { print } /^```cpp$/ { inside = 1 }' "$root/README.md"
    echo "#include <shardring/core/version.hpp>"
    echo "static_assert(SHARDRING_VERSION == $(echo "$version" | awk -F. '{ print $1 * 10000 + $2 * 100 + $3 }'));"
} >project/main.cpp

fail() { echo "$*" >&2; exit 1; }

# absent FILE GREP_OPTION...; a file that cannot be read is a failure too.
absent() {
    local status=0
    grep "${@:2}" "$1" || status=$?
    [ "$status" = 1 ] || fail "$1 has too much, or is missing"
}

# refused WORDS CMAKE_OPTION...
refused() {
    if cmake build -U 'CMAKE_DISABLE_FIND_PACKAGE_*' "${@:2}" >log 2>&1; then fail "accepted: ${*:2}"; fi
    tr -s ' \n' ' ' <log | grep -F "$1" >/dev/null || fail "no \"$1\" in: $(cat log)"
}

with_components() {
    cmake build -DNEEDED=cluster -Dnlohmann_json_DIR="$work/project/json" -DFETCHCONTENT_FULLY_DISCONNECTED=ON
    absent build/CMakeCache.txt -iE '^\w*(hiredis|postgres)'

    cmake build -DNEEDED="$(IFS=';' && echo "${components[*]}")"
    for component in "${components[@]}"; do
        cmake --build build --target "with_$component"
        "build/components/with_$component"
    done

    local no_hiredis=-DSHARDRING_HIREDIS_LIBRARY=OFF without=-DCMAKE_DISABLE_FIND_PACKAGE
    cmake build -DNEEDED=cluster -DWANTED='redis;postgres;mysql' "$no_hiredis" "${without}_PostgreSQL=ON" >log
    [ "$(grep -o '[a-z]* found: .*' log | xargs)" = \
        'cluster found: TRUE redis found: FALSE postgres found: FALSE mysql found: FALSE' ]
    refused 'shardring::mysql does not exist' -DWANTED= -DNEEDED=mysql
    refused 'shardring::redis needs hiredis (Debian: libhiredis-dev)' -DNEEDED=redis "$no_hiredis"
    refused 'shardring::postgres needs libpq (Debian: libpq-dev)' -DNEEDED=postgres "${without}_PostgreSQL=ON"
    refused 'shardring::cluster needs threads (Debian: libc6-dev)' -DNEEDED=cluster "${without}_Threads=ON"
    refused 'shardring::redis needs nlohmann/json 3.9.1 or later (Debian: nlohmann-json3-dev)' \
        -DNEEDED=redis "${without}_nlohmann_json=ON"
}

with_cmake() {
    cmake -S project -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DXXHASH_INCLUDE_DIR="$XXHASH" "$@"
    cmake --build build
    # None of our tests, flags, options or other dependencies may reach a consumer.
    ctest --test-dir build -N | grep 'Total Tests: 0'
    [ "$(grep -c '"command"' build/compile_commands.json)" = 1 ]
    absent build/compile_commands.json -e ' -W' -e ' -O' -e ' -D'
    absent build/CMakeCache.txt -e '^SHARDRING_' -e '^Catch2' -e '^CLI11' -e '^CMAKE_BUILD_TYPE:STRING=.'
    absent build/CMakeCache.txt -iE '^\w*(nlohmann|thread|hiredis|postgres)'
    mv build/consumer consumer
    with_components
}

# Moved afterwards, since an install must work wherever it is unpacked.
install_library() {
    cmake -S library -B library/build -DBUILD_TESTING=OFF
    absent library/build/CMakeCache.txt -iE '^\w*(xxhash|nlohmann|thread|catch2|cli11|benchmark)'
    cmake --install library/build --prefix first
    mv first prefix
    rm -rf library
}

case $way in
    find_package)
        install_library
        with_cmake -DCMAKE_PREFIX_PATH="$work/prefix"
        ;;
    cpack)
        cmake -S library --preset install -DXXHASH_INCLUDE_DIR="$XXHASH"
        cpack --config library/build/install/CPackConfig.cmake
        rm -rf library _CPack_Packages
        tar -xzf "shardring-$version.tar.gz"
        with_cmake -DCMAKE_PREFIX_PATH="$work/shardring-$version"
        ;;
    add_subdirectory)
        with_cmake -DWAY="$way" -DFROM="$work/library"
        ;;
    FetchContent)
        git -C library init -q -b main
        git -C library add .
        git -C library -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm library
        with_cmake -DWAY="$way" -DFROM="file://$work/library"
        ;;
    pkg-config)
        install_library
        export PKG_CONFIG_PATH=$work/prefix/share/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
        pkg-config --exact-version="$version" shardring
        pkg-config --cflags --libs shardring >flags.txt
        read -ra flags <flags.txt
        "$CXX" -std=c++20 project/main.cpp "${flags[@]}" -o consumer
        ;;
    include)
        "$CXX" -std=c++20 -I library/include -idirafter "$XXHASH" project/main.cpp -o consumer
        ;;
    meson)
        mkdir project/subprojects
        mv library project/subprojects/shardring
        meson setup build project --wrap-mode=nodownload --force-fallback-for=shardring
        meson compile -C build
        mv build/consumer consumer
        ;;
    conan)
        export CONAN_HOME=$work/conan
        conan profile detect
        settings=(--no-remote -s compiler.cppstd=20)
        conan create "$root/tests/consumer/xxhash" "${settings[@]}"
        conan create library "${settings[@]}"
        conan install --requires="shardring/$version" -g CMakeDeps -g CMakeToolchain -of packages "${settings[@]}"
        cmake -S project -B build --toolchain "$work/packages/conan_toolchain.cmake" -DCMAKE_BUILD_TYPE=Release
        cmake --build build
        mv build/consumer consumer
        ;;
    vcpkg)
        export VCPKG_FORCE_SYSTEM_BINARIES=1 VCPKG_DISABLE_METRICS=1 VCPKG_DOWNLOADS=$work/downloads
        mkdir downloads
        vcpkg install --x-manifest-root=project --x-install-root=installed --no-binarycaching \
            --overlay-ports=library/ports --overlay-ports="$root/tests/consumer/xxhash" \
            --x-buildtrees-root=trees --x-packages-root=packages
        cmake -S project -B build --toolchain "$VCPKG_ROOT/scripts/buildsystems/vcpkg.cmake" \
            -DVCPKG_MANIFEST_INSTALL=OFF -DVCPKG_INSTALLED_DIR="$work/installed"
        cmake --build build
        mv build/consumer consumer
        ;;
esac
./consumer | grep 'cache-'
