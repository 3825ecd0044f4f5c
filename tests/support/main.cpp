#define CATCH_CONFIG_RUNNER
#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include "guest.hpp"

int main(int argc, char** argv) {
    const std::string path = argv[0];
    const auto guest = test::Guest::all().find(path.substr(path.rfind('/') + 1));
    if (guest != test::Guest::all().end()) return guest->second(argc, argv);
    return Catch::Session().run(argc, argv);
}
