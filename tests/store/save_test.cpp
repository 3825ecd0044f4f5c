#include <sys/resource.h>

#include <shardring/store/json.hpp>
#include <thread>

#include "../../examples/support/process.hpp"
#include "../../examples/support/scratch.hpp"
#include "../support/check.hpp"

namespace test {

TEST_CASE("a save that is killed leaves the old file or the new", "[save]") {
    const local::Scratch scratch;
    const std::array maps{Modulo<std::string>(numbered("old-", 300)),
                          Modulo<std::string>(numbered("new-", 500))};
    const std::array texts{to_json_text(maps[0]), to_json_text(maps[1])};
    save(maps[0], scratch / "map.json");
    Random random(13);
    for (int round = 0; round < 25; ++round) {
        const pid_t child = ::fork();
        REQUIRE(child >= 0);
        if (child == 0) {
            for (std::size_t i = 0;; ++i) detail::replace_file(scratch / "map.json", texts[i % 2]);
        }
        std::this_thread::sleep_for(std::chrono::microseconds(random.below(8000)));
        ::kill(child, SIGKILL);
        ::waitpid(child, nullptr, 0);
        const auto found = load<Modulo<std::string>>(scratch / "map.json");
        REQUIRE(found.fingerprint() == maps[found == maps[0] ? 0 : 1].fingerprint());
    }
}

TEST_CASE("a save that runs out of room leaves the old file, and no other", "[save]") {
    const local::Scratch scratch;
    const Modulo<std::string> old{"a"};
    save(old, scratch / "map.json");
    rlimit usual{};
    ::getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit full{1000, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    ::setrlimit(RLIMIT_FSIZE, &full);
    const std::string outcome = unexpected_outcome(ErrorCode::io_failure, "too large", [&] {
        save(Modulo<std::string>(numbered("n", 100)), scratch / "map.json");
    });
    ::setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);
    CHECK(outcome == "");
    CHECK(load<Modulo<std::string>>(scratch / "map.json") == old);
    CHECK(std::distance(std::filesystem::directory_iterator(scratch / ""), {}) == 1);
}

TEST_CASE("a save keeps a link and its permissions, and refuses a directory", "[save]") {
    namespace fs = std::filesystem;
    const local::Scratch scratch;
    save(Modulo<std::string>{"a"}, scratch / "map.json");
    fs::permissions(scratch / "map.json", fs::perms::owner_read | fs::perms::owner_write);
    fs::create_symlink(scratch / "map.json", scratch / "link");
    save(Modulo<std::string>{"b"}, scratch / "link");
    CHECK(load<Modulo<std::string>>(scratch / "map.json").contains("b"));
    CHECK(fs::status(scratch / "map.json").permissions() ==
          (fs::perms::owner_read | fs::perms::owner_write));
    CHECK_FAILS(io_failure, "regular file", save(Modulo<std::string>{"a"}, scratch / ""));
    CHECK_FAILS(io_failure, "No such file",
                save(Modulo<std::string>{"a"}, scratch / "none/map.json"));
}

}  // namespace test
