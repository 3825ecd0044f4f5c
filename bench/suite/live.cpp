#include <atomic>
#include <chrono>
#include <list>
#include <mutex>
#include <shardring/routing/live.hpp>
#include <shared_mutex>
#include <thread>

#include "baselines.hpp"
#include "suite.hpp"

namespace bench {
namespace {

/// Repeats `work` on another thread, once a period, for as long as it lives.
class Background {
public:
    Background(std::chrono::milliseconds period, const std::function<void()>& work)
        : thread_([this, period, work] {
              for (auto due = std::chrono::steady_clock::now(); !stop_;
                   std::this_thread::sleep_until(due += period))
                  work();
          }) {}

    ~Background() {
        stop_ = true;
        thread_.join();
    }

private:
    std::atomic<bool> stop_{false};
    std::thread thread_;
};

void toggle_node(StringRing& ring) {
    if (ring.contains("extra")) return ring.remove("extra");
    ring.add("extra");
}

/// Times one of `readers` threads, while another calls `change` 100 times a second.
template <class MakeReader>
void time_under_writer(benchmark::State& state, int readers, const std::function<void()>& change,
                       MakeReader make_reader) {
    const Background writer(std::chrono::milliseconds(10), change);
    std::list<Background> others;
    for (int other = 1; other < readers; ++other) {
        others.emplace_back(std::chrono::milliseconds(0), [make_reader] {
            auto lookup = make_reader();
            for (std::size_t i = 0; i < KeyPool::size / 8; ++i) benchmark::DoNotOptimize(lookup(i));
        });
    }
    time_each(state, make_reader());
}

/// Every lookup is a request of its own, with a refresh or a lock.
template <class Locate>
void add_live_kinds(const std::string& keys, Locate locate) {
    const auto ring = lazy([] { return StringRing(node_names(1000)); });
    const auto live_lookup = [locate](const shardring::Live<StringRing>& live) {
        return [locate, &pool = KeyPool::get(), reader = live.reader()](std::size_t i) mutable {
            reader.refresh();
            return locate(*reader, pool, i);
        };
    };
    add_timed(concat("live/", keys, "/direct"), [=](benchmark::State& state) {
        time_each(state, [locate, &direct = ring(), &pool = KeyPool::get()](std::size_t i) {
            return locate(direct, pool, i);
        });
    });
    add_timed(concat("live/", keys, "/reader"), [=](benchmark::State& state) {
        time_each(state, live_lookup(shardring::Live<StringRing>(ring())));
    });
    for (const int readers : {2}) {
        add_timed(
            concat("live/", keys, "/written/", readers),
            [=](benchmark::State& state) {
                shardring::Live<StringRing> live(ring());
                time_under_writer(
                    state, readers, [&] { live.update(toggle_node); },
                    [&] { return live_lookup(live); });
            },
            0.2);
        add_timed(
            concat("live/", keys, "/shared_mutex/", readers),
            [=](benchmark::State& state) {
                StringRing guarded = ring();
                std::shared_mutex mutex;
                const auto change = [&] {
                    const std::lock_guard lock(mutex);
                    toggle_node(guarded);
                };
                const auto lookup = [&, &pool = KeyPool::get()](std::size_t i) {
                    const std::shared_lock lock(mutex);
                    return locate(guarded, pool, i);
                };
                time_under_writer(state, readers, change, [&] { return lookup; });
            },
            0.2);
    }
}

}  // namespace

void add_live() {
    add_live_kinds("hashed", [](const StringRing& ring, const KeyPool& pool, std::size_t i) {
        return &ring.locate_hash(pool.words[i]);
    });
    add_live_kinds("24-byte", [](const StringRing& ring, const KeyPool& pool, std::size_t i) {
        return &ring.locate(pool.texts[i]);
    });
}

}  // namespace bench
