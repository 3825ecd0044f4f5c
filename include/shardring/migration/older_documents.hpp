#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "shardring/migration/layout.hpp"
#include "shardring/store/shared_map.hpp"

namespace shardring::detail {

/// Whether a version with this note names the nodes that are enrolled.
[[nodiscard]] inline bool records_enrolment(const Json& note) {
    return JsonView(note).integer_or("format", 1) >= 3;
}

/// Works out what documents of formats 1 and 2 leave unsaid. docs/format.md has the reasoning.
template <Savable D>
class OlderDocuments {
public:
    /// Theirs covers the number of transfers, but of the rules only `routes`.
    [[nodiscard]] static std::uint64_t fingerprint(const Layout<D>& layout) {
        const bool exact = layout.plan_ && layout.plan_->numbering() == Numbering::routes;
        return layout.fingerprint_with(exact ? "exact" : "");
    }

    /// For a `document` whose migration names no rule. Its writer took the rule that fits the maps,
    /// or else `pairs`, according to its C++ type. `migrating(rule)` builds the layout with a rule.
    template <std::invocable<std::optional<Numbering>> Migrating>
    [[nodiscard]] static Layout<D> read_migration(JsonView document, Checkpoint checkpoint,
                                                  const Migrating& migrating) {
        if (const auto exact = document["migration"].find("exact")) {
            if (exact->json() != true) exact->refuse("true, or left out");
            return migrating(Numbering::routes).at(checkpoint);
        }
        Layout<D> fitting = migrating(std::nullopt);
        const MigrationPlan<D>& plan = *fitting.plan();
        if (plan.numbering() == Numbering::pairs) return fitting.at(checkpoint);

        const std::string saved = document["fingerprint"].text();
        if (plan.numbering() == Numbering::routes || checkpoint.done > plan.transfers().size() ||
            hex_word(fingerprint(fitting.at(checkpoint))) != saved)
            return migrating(Numbering::pairs).at(checkpoint);

        // With as many transfers as `pairs` has, only runs of several slices hold other keys.
        if (plan.numbering() == Numbering::runs && plan.slices() > 1 &&
            fitting.replication().copies == 1 && plan.transfers().size() == count_pairs(plan))
            fitting.doubt_ = is_any<D> ? Doubt::open : Doubt::presumed;
        return fitting.at(checkpoint);
    }

    /// The notes of format 1's first release have neither a fingerprint nor a journal.
    [[nodiscard]] static bool lacks_journals(const Json& note) {
        return !note.contains("fingerprint");
    }

    /// Their cutovers have no receipt. On the way back, the same stage may also mean that a copy
    /// was given up, whose rows are all ours to delete.
    [[nodiscard]] static bool is_cut_over(Checkpoint checkpoint) {
        return checkpoint.stage == Stage::cleaning && !checkpoint.aborting;
    }

    enum class Step { began, stood_still, moved_on };

    /// What such a version did to the migration that is running now.
    template <class Shared>
    [[nodiscard]] static Step step_of(const Shared& shared, std::uint64_t version) {
        if (version <= shared.oldest()) return Step::began;
        const Layout<D> before = shared.read(version - 1).map;
        if (before.plan() == nullptr) return Step::began;
        return before.checkpoint() == shared.read(version).map.checkpoint() ? Step::stood_still
                                                                            : Step::moved_on;
    }

private:
    static std::size_t count_pairs(const MigrationPlan<D>& plan) {
        std::size_t pairs = 0;
        for (const auto& from : plan.before()->nodes()) {
            for (const auto& to : plan.after()->nodes()) pairs += same_id(from, to) ? 0U : 1U;
        }
        return pairs * plan.slices();
    }
};

}  // namespace shardring::detail
