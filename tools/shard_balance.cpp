#include "shard_balance.hpp"

#include <map>
#include <shardring/migration/parts/layout_edits.hpp>
#include <shardring/planning/hot_keys.hpp>

namespace tool {
namespace {

using namespace shardring;

/// Hands the rows on one by one, and meanwhile notes what the plan will not say.
class SizeTally {
public:
    SizeTally(const Map& today, const NextSizes& read) : today_(today), read_(read) {}

    const KeyRecord* next() {
        const UseSize use = [this](DynamicKey key, std::uint64_t bytes) {
            add(std::move(key), bytes);
        };
        while (taken_ == page_.size()) {
            page_.clear();
            taken_ = 0;
            if (!read_(use)) return nullptr;
            show_progress(concat("measuring: ", rows_, " rows"));
        }
        return &page_[taken_++];
    }

    [[nodiscard]] NodeLoads shards() const { return report_loads(today_, shards_); }

    void describe_tenants(const Map& next, Description& out) const {
        auto largest = tenants_.top(counters);
        // Only what a tenant surely has, since a counter may have served others before it.
        for (auto& tenant : largest) tenant.count -= tenant.error;
        std::ranges::stable_sort(largest, std::greater{}, &HotKeys<DynamicKey>::Entry::count);
        largest.resize(std::min<std::size_t>(largest.size(), 10));
        std::vector<Strings> rows{{"largest tenants", "bytes", "before", "after"}};
        Json& listed = out.json["largest_tenants"] = Json::array();
        for (const auto& tenant : largest) {
            const std::string& from = today_.locate(tenant.key);
            const std::string* owner = next.try_locate(tenant.key);
            const std::string to = owner != nullptr ? *owner : "";
            listed.push_back({{"key", tenant.key.to_json()},
                              {"bytes", tenant.count},
                              {"before", json_text(from)},
                              {"after", json_text(to)}});
            rows.push_back({tenant.key.to_string(), concat(tenant.count), from, to});
        }
        if (!largest.empty()) out.text += "\n" + text::text_table(rows);
    }

private:
    static constexpr std::size_t counters = 65536;

    void add(DynamicKey key, std::uint64_t bytes) {
        ++rows_;
        shards_[today_.locate(key)] += static_cast<double>(bytes);
        tenants_.record(key, bytes);
        page_.push_back({std::move(key), static_cast<double>(bytes)});
    }

    const Map& today_;
    const NextSizes& read_;
    std::vector<KeyRecord> page_;
    std::size_t taken_ = 0;
    std::uint64_t rows_ = 0;
    std::map<std::string, double> shards_;
    HotKeys<DynamicKey> tenants_{counters};
};

}  // namespace

Description balance_shards(const Map& today, Map& next, const NextSizes& read,
                           const Arguments& given) {
    EvenOptions options = even_options(given);
    options.sample = Sample::complete;
    SizeTally tally(today, read);
    const NextRecord rows = [&tally] { return tally.next(); };
    const BalancePlan plan = balance(next, rows, options);
    const NodeLoads before = tally.shards();
    const NodeLoads after = loads_of(next, plan, Side::after);
    Description out{{{"peak_before", before.peak_to_mean}, {"peak_after", after.peak_to_mean}},
                    concat("\nthe fullest shard has ", text::fixed(before.peak_to_mean, 2),
                           " times its fair share before, and ", text::fixed(after.peak_to_mean, 2),
                           " after\n")};
    describe_balance(before, after, "bytes", out);
    tally.describe_tenants(next, out);
    describe_limits(plan, out);
    if (!plan.hot_keys.empty())
        out.text += "To give a tenant a shard of its own, use --add-dedicated and --assign.\n";
    return out;
}

Map with_new_tenants(Map next, Map measured, const Map& now) {
    Map newest = now;
    detail::edit_directory(newest, [&](const auto& listing) {
        std::vector<std::pair<DynamicKey, std::string>> added;
        detail::edit_directory(measured, [&](auto& known) {
            listing.for_each_entry([&](const DynamicKey& key, const std::string& node) {
                if (known.listed(key) == nullptr) added.emplace_back(key, node);
            });
            for (const auto& entry : added) known.assign(entry.first, entry.second);
        });
        detail::edit_directory(next, [&](auto& planned) {
            for (const auto& entry : added) planned.assign(entry.first, entry.second);
        });
    });
    if (measured.fingerprint() != now.fingerprint())
        fail(ErrorCode::stale_map,
             "the map changed while the shards were being measured; try again");
    return next;
}

}  // namespace tool
