#include <shardring/store/files.hpp>

#include "../support/check.hpp"
#include "replay_caches.hpp"
#include "replay_databases.hpp"
#include "replay_mongodb.hpp"

namespace test {

/// What in the text of a vector file disagrees with us, or cannot be checked.
inline Names disagreements(const std::string& text) {
    const std::map<std::string, void (*)(Replay&)> systems{
        {"cassandra", replay_cassandra},
        {"citus", replay_citus},
        {"discord", replay_discord},
        {"elasticsearch", replay_elasticsearch},
        {"envoy_maglev", replay_envoy_maglev},
        {"envoy_ring_hash", replay_envoy_ring_hash},
        {"guava", replay_guava},
        {"kafka", replay_topic<compat::kafka>},
        {"libmemcached", replay_libmemcached},
        {"librdkafka", replay_topic<compat::librdkafka>},
        {"mongodb", replay_mongodb},
        {"nginx", replay_nginx},
        {"redis_cluster", replay_redis_cluster},
        {"spymemcached", replay_spymemcached},
        {"twemproxy", replay_twemproxy},
        {"vitess", replay_vitess}};
    const Json json = detail::parse_json(text);
    const JsonView file(json);
    const auto system = systems.find(file["system"].text());
    if (system == systems.end()) return {"unknown system " + file["system"].text()};
    if (file["cases"].size() == 0) return {"no cases"};
    Names found;
    file["cases"].for_each([&](JsonView data) {
        Replay replay(data);
        try {
            system->second(replay);
            if (replay.compared == 0) replay.wrong.emplace_back("no answers to check");
        } catch (const std::exception& error) {
            replay.wrong.emplace_back(error.what());
        }
        for (const std::string& fault : replay.wrong)
            found.push_back(concat(data["name"].text(), ": ", fault));
    });
    return found;
}

TEST_CASE("every vector file agrees", "[vectors]") {
    const char* given = std::getenv("SHARDRING_VECTORS");  // NOLINT(concurrency-mt-unsafe)
    std::size_t files = 0;
    for (const auto& entry : std::filesystem::directory_iterator(
             given != nullptr ? given : TESTS_DIRECTORY "/compat/vectors")) {
        if (entry.path().extension() != ".json") continue;
        ++files;
        INFO(entry.path().string());
        CHECK(disagreements(detail::read_file(entry.path(), top)) == Names{});
    }
    CHECK(files > 0);
}

TEST_CASE("the replay fails on a wrong answer, and on what it does not know", "[compat]") {
    const auto guava = [](const char* options, const char* answers) {
        return disagreements(
                   concat(
                       R"({"system": "guava", "cases": [{"name": "x", "ints": ["1"], "options": )",
                       options, answers, "}]}"))
            .size();
    };
    CHECK(guava(R"({"buckets": 1})", R"(, "owners": [0])") == 0);
    CHECK(guava(R"({"buckets": 1})", R"(, "owners": [1])") == 1);
    CHECK(guava(R"({"buckets": 1})", "") == 1);
    CHECK(guava(R"({"buckets": 1, "seed": 2})", R"(, "owners": [0])") == 1);
    CHECK(disagreements(R"({"system": "riak"})") == Names{"unknown system riak"});
}

}  // namespace test
