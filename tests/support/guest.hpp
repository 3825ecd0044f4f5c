#pragma once

#include <functional>
#include <map>
#include <string>

namespace test {

/// A program inside a test program, with which it shares its templates. It runs in place of the
/// tests when that is started by a link with the guest's name.
class Guest {
public:
    using Main = std::function<int(int, char**)>;

    Guest(const char* name, int (*main)(int, char**)) noexcept { all().emplace(name, main); }
    Guest(const char* name, int (*main)()) noexcept {
        all().emplace(name, [main](int /*argc*/, char** /*argv*/) { return main(); });
    }

    static std::map<std::string, Main>& all() {
        static std::map<std::string, Main> guests;
        return guests;
    }
};

}  // namespace test
