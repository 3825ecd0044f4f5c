#include <atomic>

#include "../support/check.hpp"
#include "../support/threads.hpp"

namespace test {

TEST_CASE("eight threads share one const ring", "[threads]") {
    const Ring<std::string> ring(numbered("n", 20));
    std::vector<std::uint64_t> sums(8);
    in_threads(8, [&](std::size_t thread) {
        for (int key = 0; key < 5000; ++key)
            sums[thread] += ring.index_of(ring.locate(key)) + ring.replicas(key, 2)[1].size();
        sums[thread] += Ring<std::string>(ring).fingerprint();
    });
    CHECK(std::count(sums.begin(), sums.end(), sums[0]) == 8);
}

TEST_CASE("readers see whole maps while two writers both take effect", "[threads]") {
    Live<Ring<std::string>> live(Ring<std::string>(RingOptions{4}));
    std::atomic<int> writing = 2;
    std::atomic<int> mixed = 0;
    in_threads(5, [&](std::size_t thread) {
        for (int i = 0; thread < 2 && i < 100; ++i) {
            live.update([&](auto& ring) {
                ring.add(concat(thread, "a", i));
                ring.add(concat(thread, "b", i));
            });
        }
        if (thread < 2) --writing;
        for (auto reader = live.reader(); writing > 0; std::this_thread::yield()) {
            const std::size_t seen = reader->size();
            reader.refresh();
            const bool whole = reader->size() % 2 == 0 &&
                               reader->positions().size() == 4 * reader->size() &&
                               (reader->empty() || reader->contains(reader->locate(seen)));
            if (!whole || reader->size() < seen) ++mixed;
        }
    });
    CHECK(mixed == 0);
    CHECK(live.snapshot()->size() == 400);
}

TEST_CASE("copies of a directory change in different threads", "[threads]") {
    Directory<int, std::string> shared{"a", "b"};
    for (int key = 0; key < 2000; ++key) shared.assign(key, "a");
    std::vector<Directory<int, std::string>> copies(4, shared);
    shared = {};
    in_threads(4, [&](std::size_t thread) {
        for (auto key = static_cast<int>(thread); key < 2000; key += 2)
            copies[thread].assign(key, "b");
    });
    CHECK(copies[0].keys_of("b").size() == 1000);
    CHECK(copies[3].keys_of("b").size() == 999);
}

TEST_CASE("no request is lost from the count when a second thread starts", "[threads]") {
    for (int round = 0; round < 50; ++round) {
        BoundedLoads<Ring<std::string>> bounded(Ring<std::string>({"a"}, {1}));
        std::array<std::vector<BoundedLoads<Ring<std::string>>::Lease>, 2> leases;
        in_threads(2, [&](std::size_t thread) {
            while (thread == 1 && bounded.in_flight() == 0) std::this_thread::yield();
            for (int i = 0; i < 500; ++i) leases[thread].push_back(bounded.acquire(i));
        });
        CHECK(bounded.load("a") == 1000);
    }
}

TEST_CASE("leases are counted right while nodes come and go", "[threads]") {
    BoundedLoads<Ring<std::string>> bounded(Ring<std::string>({"a", "b"}, {8}));
    in_threads(4, [&](std::size_t thread) {
        std::array<BoundedLoads<Ring<std::string>>::Lease, 5> leases;
        for (std::size_t i = 0; i < 1000; ++i) {
            leases[i % leases.size()] = bounded.acquire(i);
            if (thread == 0 && i % 10 == 0)
                bounded.update([i](auto& ring) {
                    ring.set_members({"a", i % 20 == 0 ? "c" : "b"});
                });
        }
    });
    CHECK(bounded.in_flight() + bounded.load("a") + bounded.load("b") + bounded.load("c") == 0);
}

}  // namespace test
