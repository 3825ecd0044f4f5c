#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardring/core/edit_function.hpp"
#include "shardring/store/change_rule.hpp"
#include "shardring/store/json.hpp"
#include "shardring/store/store.hpp"

namespace shardring {

namespace detail {

/// For the migrator, whose steps are the changes that the `ChangeRule` keeps others from making.
struct Unchecked {};

}  // namespace detail

template <class D>
struct Versioned {
    std::uint64_t version;
    D map;
};

template <Savable D>
struct SharedMapOptions {
    LoadOptions<D> load{};
    std::shared_ptr<Clock> clock = detail::real_clock();
    /// A map that is published as deltas is also stored whole this often, for new routers.
    std::uint64_t whole_every = 256;
};

/// A map that many processes agree on through a store. Thread-safe; copies share the store.
template <Savable D>
class SharedMap {
public:
    explicit SharedMap(std::shared_ptr<Store> store, SharedMapOptions<D> options = {})
        : store_(std::move(store)), options_(std::move(options)) {
        if (!store_ || !options_.clock || options_.whole_every == 0) {
            detail::fail(ErrorCode::bad_argument,
                         "a shared map needs a store, a clock, and whole_every of 1 or more");
        }
    }

    /// Publishes version 1. False if the store has one already.
    bool create(const D& map, const Note& note) const {
        return store_->publish(0, {note_text(note, map), whole_text(map), ""});
    }

    [[nodiscard]] Versioned<D> read() const {
        const std::uint64_t newest = store_->newest();
        if (newest == 0)
            detail::fail(ErrorCode::unknown_version, "the store has no map yet; create one first");
        return read(newest);
    }

    [[nodiscard]] Versioned<D> read(std::uint64_t version) const {
        if (const std::uint64_t first = oldest(); version != 0 && version < first)
            detail::fail(ErrorCode::unknown_version, "version ", version,
                         " was deleted; the store's oldest is ", first);
        return rebuild(version, nullptr);
    }

    /// The newest version if it is newer than `held`, fetched as deltas where there are any.
    /// `ErrorCode::store_damaged` if the store is behind `held`, or has another map as that
    /// version.
    [[nodiscard]] std::optional<Versioned<D>> read_after(const Versioned<D>& held) const {
        const std::uint64_t newest = store_->newest();
        const bool known = newest >= held.version && store_has(held);
        if (newest <= held.version && !known) {
            detail::fail(
                ErrorCode::store_damaged, "this process holds version ", held.version,
                ", but the store ",
                newest < held.version ? detail::concat("has only version ", newest)
                                      : "has another map as that version",
                ": it is behind or was reset; wait for it, or restore the right map above version ",
                held.version);
        }
        if (newest == held.version) return std::nullopt;
        std::optional<Versioned<D>> newer;
        if (known && newest - held.version <= options_.whole_every) {
            const auto error = detail::attempt(ErrorCode::store_unavailable,
                                               [&] { newer = rebuild(newest, &held); });
            if (error && !detail::is_damage(*error)) detail::raise(*error);
        }
        return newer ? std::move(*newer)
                     : rebuild(newest, nullptr);  // a whole map may lie past the damage
    }

    /// Publishes `next` if `base` is still the newest version; nothing if it is not. The fields of
    /// `details` join those of the note.
    [[nodiscard]] std::optional<Versioned<D>> try_publish(
        const Versioned<D>& base, D next, const Note& note,
        const Json& details = Json::object()) const {
        apply_change_rule(base.map, next);
        return try_publish(detail::Unchecked{}, base, std::move(next), note, details);
    }

    [[nodiscard]] std::optional<Versioned<D>> try_publish(detail::Unchecked /*tag*/,
                                                          const Versioned<D>& base, D next,
                                                          const Note& note,
                                                          const Json& details) const {
        const std::uint64_t version = base.version + 1;
        const std::optional<Json> delta = DeltaCodec<D>::write(base.map, next);
        const bool whole = !delta || version % options_.whole_every == 0;
        if (!store_->publish(base.version,
                             {note_text(note, next, details), whole ? whole_text(next) : "",
                              delta ? within_limit(delta->dump()) : ""}))
            return std::nullopt;
        return Versioned<D>{version, std::move(next)};
    }

    /// Lets `change` edit the newest map, and publishes the result. If another process was
    /// quicker, `change` runs again on its map. Pass a version that you hold to spare reading it.
    template <EditOf<D> Change>
    Versioned<D> update(Change&& change, const Note& note,
                        const Versioned<D>* held = nullptr) const {
        constexpr int attempts = 1000;
        Versioned<D> base = held != nullptr ? *held : read();
        for (int attempt = 0; attempt < attempts; ++attempt) {
            if (auto newer = read_after(base)) base = std::move(*newer);
            D next = base.map;
            change(next);
            if (auto published = try_publish(base, std::move(next), note))
                return std::move(*published);
        }
        detail::fail(ErrorCode::version_conflict, "could not publish after version ", base.version,
                     " in ", attempts,
                     " attempts: others were quicker, or the store has lost versions");
    }

    /// Publishes an old map as a new version, even over a damaged one. It moves no data.
    Versioned<D> roll_back(std::uint64_t version, const Note& note) const {
        Versioned<D> old = read(version);
        for (int attempt = 0; attempt < 1000; ++attempt) {
            const std::uint64_t newest = store_->newest();
            if constexpr (ChecksRollBacks<D>) check_roll_back(old, newest);
            if (store_->publish(newest, {note_text(note, old.map), whole_text(old.map), ""}))
                return {newest + 1, old.map};
        }
        detail::fail(ErrorCode::version_conflict, "could not roll back to version ", version,
                     ": others were quicker");
    }

    /// For a store that is damaged or was lost: publishes `map` whole, whatever came before, as a
    /// version above `above`. Give the highest version that any router or shard has seen.
    Versioned<D> restore(const D& map, const Note& note, std::uint64_t above = 0) const {
        const Parts parts{note_text(note, map, Json::object({{"restored", true}})), whole_text(map),
                          ""};
        const std::uint64_t newest = store_->newest();
        if (!(newest >= above ? store_->publish(newest, parts)
                              : store_->start_again_at(above + 1, parts)))
            detail::fail(ErrorCode::version_conflict, "another process published after version ",
                         newest, "; look at it before you restore");
        return {std::max(newest, above) + 1, map};
    }

    /// Deletes old versions. It keeps the last `keep`, and those back to the whole map that they
    /// are built on. Returns the oldest that is left.
    std::uint64_t prune(std::uint64_t keep) const {
        if (keep == 0)
            detail::fail(ErrorCode::bad_argument, "a store must keep at least one version");
        const std::uint64_t newest = read().version;
        const std::uint64_t first = oldest();
        std::uint64_t from = newest - first >= keep ? newest - keep + 1 : first;
        while (from > first && store_->read(from, Part::map).empty()) --from;
        static_cast<void>(read(from));  // it must be sound before the rest goes
        store_->delete_before(from);
        return from;
    }

    /// 0 before the first version.
    [[nodiscard]] std::uint64_t newest() const { return store_->newest(); }

    /// The first version that the store still has.
    [[nodiscard]] std::uint64_t oldest() const { return store_->oldest_version(); }

    /// All fields of a version's note; none if the note is lost.
    [[nodiscard]] Json note(std::uint64_t version) const {
        Json json;
        const auto error = detail::attempt(ErrorCode::store_unavailable, [&] {
            json = detail::parse_json(store_->read(version, Part::note));
        });
        if (error && !detail::is_damage(*error)) detail::raise(*error);
        return json.is_object() ? json : Json::object();
    }

    [[nodiscard]] std::vector<Revision> history(std::uint64_t count = 1000) const {
        return store_->history(count);
    }
    [[nodiscard]] Clock& clock() const noexcept { return *options_.clock; }
    [[nodiscard]] Store& store() const noexcept { return *store_; }

private:
    [[nodiscard]] bool store_has(const Versioned<D>& held) const {
        const Json fields = note(held.version);
        return !fields.contains("fingerprint") ||
               detail::has_fingerprint(held.map, fields["fingerprint"]);
    }

    static void apply_change_rule([[maybe_unused]] const D& before, [[maybe_unused]] D& after) {
        if constexpr (CarriesOver<D>) ChangeRule<D>::carry_over(before, after);
        if constexpr (ChecksUpdates<D>) ChangeRule<D>::check_update(before, after);
    }

    void check_roll_back(Versioned<D>& old, std::uint64_t newest) const {
        const auto try_read = [this](std::uint64_t version, const Versioned<D>* held) {
            std::optional<Versioned<D>> found;
            const auto error = detail::attempt(ErrorCode::store_unavailable,
                                               [&] { found = rebuild(version, held); });
            if (error && !detail::is_damage(*error)) detail::raise(*error);
            return found;
        };
        const std::optional<Versioned<D>> last = try_read(newest, nullptr);
        std::optional<Versioned<D>> since = old;
        for (std::uint64_t version = old.version; version <= newest; ++version) {
            since = try_read(version, since ? &*since : nullptr);
            ChangeRule<D>::check_roll_back(old.map, since ? &since->map : nullptr,
                                           last ? &last->map : nullptr);
        }
        if (last) apply_change_rule(last->map, old.map);
    }

    [[nodiscard]] std::string note_text(const Note& note, const D& map,
                                        Json details = Json::object()) const {
        details["fingerprint"] = detail::hex_word(map.fingerprint());
        return detail::write_note(note, clock().wall(), details);
    }
    [[nodiscard]] std::string whole_text(const D& map) const {
        return within_limit(detail::write_map(map).dump());
    }

    /// Never publish what we would refuse to read.
    [[nodiscard]] std::string within_limit(std::string text) const {
        detail::check_limit(text.size(), options_.load.max_bytes, "bytes of JSON");
        return text;
    }

    /// Goes back from `version` to `held` or to a whole map, and forward again through the deltas.
    [[nodiscard]] Versioned<D> rebuild(std::uint64_t version, const Versioned<D>* held) const {
        std::vector<std::string> deltas;
        std::optional<D> map;
        std::uint64_t at = version;
        const auto error = detail::attempt(ErrorCode::store_unavailable, [&] {
            for (; held == nullptr || at != held->version; --at) {
                std::string delta = store_->read(at, Part::delta);
                const std::string whole =
                    held != nullptr && !delta.empty() ? "" : store_->read(at, Part::map);
                if (!whole.empty() || delta.empty()) {
                    map = from_json_text<D>(whole, options_.load);
                    break;
                }
                deltas.push_back(within_limit(std::move(delta)));
            }
            if (!map) map = held->map;
            for (; !deltas.empty(); deltas.pop_back()) {
                ++at;
                map = DeltaCodec<D>::read(*map, JsonView(detail::parse_json(deltas.back())),
                                          options_.load);
            }
        });
        if (!error) return {version, std::move(*map)};
        if (!detail::is_damage(*error) || (error->code() == ErrorCode::unknown_version &&
                                           at == version && (at == 0 || at > store_->newest())))
            detail::raise(*error);
        detail::fail(
            error->code() == ErrorCode::bad_format ? ErrorCode::bad_format
                                                   : ErrorCode::store_damaged,
            "version ", at,
            at == version ? "" : detail::concat(", which version ", version, " is built on,"),
            " cannot be read: ", error->cause(),
            "; if it is damaged, restore a map, or call roll_back with a sound version");
    }

    std::shared_ptr<Store> store_;
    SharedMapOptions<D> options_;
};

}  // namespace shardring
