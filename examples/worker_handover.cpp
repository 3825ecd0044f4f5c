// Workers keep sessions in memory, and hand them over when a worker joins, leaves or is drained.
#include <iostream>
#include <map>
#include <shardring/placement/ring.hpp>
#include <shardring/planning/gains_and_losses.hpp>

namespace {

using Ring = shardring::Ring<std::string>;
/// By the hash of their id, so that those of a range lie together. Two ids may share a hash.
using Sessions = std::multimap<std::uint64_t, std::string>;

void move_range(shardring::HashRange<std::uint64_t> range, Sessions& from, Sessions& to) {
    auto session = from.lower_bound(range.first);
    while (session != from.end() && session->first <= range.last)
        to.insert(from.extract(session++));
}

class Fleet {
public:
    explicit Fleet(int sessions) {
        for (int i = 0; i < sessions; ++i) {
            const std::string id = "session:" + std::to_string(i);
            saved_.emplace(ring_.hash(id), id);
        }
    }

    [[nodiscard]] const Ring& ring() const { return ring_; }

    /// Every worker saves what it loses before any loads what it gains.
    void change_to(const Ring& next) {
        for (const std::string& worker : ring_.nodes()) {
            for (const auto& range : shardring::gains_and_losses(ring_, next, worker).lost)
                move_range(range, held_[worker], saved_);
        }
        for (const std::string& worker : next.nodes()) {
            for (const auto& range : shardring::gains_and_losses(ring_, next, worker).gained)
                move_range(range, saved_, held_[worker]);
        }
        ring_ = next;
    }

    /// Prints who holds how many. True if every session is with its owner.
    [[nodiscard]] bool report(const std::string& event) const {
        bool right = saved_.empty();
        std::cout << event << ':';
        for (const auto& [worker, sessions] : held_) {
            std::cout << "  " << worker << " has " << sessions.size();
            for (const auto& session : sessions)
                right = right && ring_.locate(session.second) == worker;
        }
        std::cout << '\n';
        return right;
    }

private:
    Ring ring_;
    std::map<std::string, Sessions> held_;
    /// Stands for a database that all workers reach.
    Sessions saved_;
};

}  // namespace

int main() {
    Fleet fleet(10'000);
    Ring next = fleet.ring();
    bool right = true;
    const auto apply = [&](const std::string& event) {
        fleet.change_to(next);
        right = fleet.report(event) && right;
    };
    for (const std::string worker : {"w1", "w2", "w3"}) {
        next.add(worker);
        apply(worker + " joins");
    }
    next.remove("w1");
    apply("w1 leaves");
    for (const double weight : {0.5, 0.0}) {
        next.set_weight("w2", weight);
        apply("w2 drains");
    }
    return right ? 0 : 1;
}
