#include <atomic>
#include <stdexcept>
#include <thread>

#include "../support/check.hpp"

namespace test {

TEST_CASE("a reader keeps its snapshot until it refreshes", "[live]") {
    Live<Ring<std::string>> live{{"a"}};
    auto reader = live.reader();
    const std::weak_ptr<const Ring<std::string>> first = live.snapshot();
    CHECK_FALSE(reader.refresh());
    {
        const auto update = live.update([](auto& ring) { ring.add("b"); });
        CHECK(update.before->size() == 1);
        CHECK(update.after->size() == 2);
    }
    CHECK(reader->size() == 1);
    CHECK(reader.refresh());
    CHECK(reader->size() == 2);
    CHECK(first.expired());
    live.publish({"c"});
    CHECK(live.snapshot()->locate("key") == "c");
    CHECK(live.version() == 2);
}

TEST_CASE("an update that throws publishes nothing", "[live]") {
    Live<Ring<std::string>> live{{"a"}};
    CHECK_FAILS(duplicate_node, "\"b\"", live.update([](auto& ring) {
        ring.add("b");
        ring.add("b");
    }));
    CHECK(live.snapshot()->size() == 1);
    CHECK(live.version() == 0);
}

TEST_CASE("a reader does not wait for a rebuild", "[live]") {
    Live<Ring<std::string>> live{{"a"}};
    std::size_t seen = 0;
    live.update([&](auto& ring) {
        ring.add("b");
        std::thread([&] { seen = live.reader()->size(); }).join();
    });
    CHECK(seen == 1);
}

}  // namespace test
