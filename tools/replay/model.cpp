#include "model.hpp"

#include <unordered_set>

#include "lru_cache.hpp"

namespace tool {

Timeline::Timeline(std::uint64_t requests, std::uint64_t change_at)
    : at(change_at != 0 ? change_at : requests / 2) {
    if (at >= requests)
        fail(ErrorCode::bad_argument, "--at is ", at, ", but the log has only ", requests,
             " requests, so none would follow the change");
    const std::uint64_t step = std::max<std::uint64_t>(1, requests / 200);
    // The last window takes the rest, since a short one would give a false peak.
    for (std::uint64_t end = at % step; end <= at || end + step <= requests; end += step) {
        if (end >= step || (end > 0 && end == at)) ends.push_back(end);
    }
    if (ends.empty() || ends.back() == at) ends.push_back(requests);
    ends.back() = requests;
}

Misses play(RequestLog& log, const Timeline& timeline, std::size_t nodes, double capacity,
            Switch how) {
    constexpr std::size_t most_keys = 50'000'000;
    std::vector<LruCache> caches(nodes, LruCache(capacity));
    Misses misses(timeline.ends.size());
    std::uint64_t played = 0;
    std::size_t window = 0;
    std::size_t keys = 0;
    log.for_each([&](const Request& request) {
        if (played == timeline.ends[window]) {
            ++window;
            show_progress(concat("playing: ", played, " of ", log.size(), " requests"));
        }
        const bool changed = played++ >= timeline.at && how != Switch::never;
        LruCache& owner = caches[changed ? request.after : request.before];
        LruCache& old_owner = caches[request.before];
        const auto held = [&] {
            return owner.keys() + (&old_owner != &owner ? old_owner.keys() : 0);
        };
        keys -= held();
        if (!owner.get(request.key, request.size)) {
            const bool found = changed && how == Switch::with_transition &&
                               old_owner.get(request.key, request.size);
            misses[window] += found ? 0U : 1U;
            owner.add(request.key, request.size);
        }
        keys += held();
        if (keys > most_keys)
            fail(ErrorCode::limit_exceeded, "the caches would hold over ", most_keys,
                 " keys; give a smaller --capacity, or a part of the log");
    });
    return misses;
}

double repeated_share(RequestLog& log) {
    std::unordered_set<std::uint64_t> followed;
    double repeats = 0;
    log.for_each([&](const Request& request) {
        if (followed.contains(request.key)) {
            ++repeats;
        } else if (followed.size() < 1'000'000) {
            followed.insert(request.key);
        }
    });
    return repeats / (repeats + static_cast<double>(followed.size()));
}

}  // namespace tool
