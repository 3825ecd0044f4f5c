#pragma once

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

template <class D>
struct Versioned {
    std::uint64_t version;
    D map;
};

template <Savable D>
struct SharedMapOptions {
    LoadOptions<D> load{};
    std::shared_ptr<Clock> clock = std::make_shared<Clock>();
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
        return store_->publish(0, {note_text(note), whole_text(map), ""});
    }

    [[nodiscard]] Versioned<D> read() const {
        const std::uint64_t newest = store_->newest();
        if (newest == 0)
            detail::fail(ErrorCode::unknown_version, "the store has no map yet; create one first");
        return read(newest);
    }

    [[nodiscard]] Versioned<D> read(std::uint64_t version) const {
        return rebuild(version, nullptr);
    }

    /// The newest version if it is newer than `held`, fetched as deltas where there are any.
    [[nodiscard]] std::optional<Versioned<D>> read_after(const Versioned<D>& held) const {
        const std::uint64_t newest = store_->newest();
        if (newest <= held.version) return std::nullopt;
        return rebuild(newest, newest - held.version <= options_.whole_every ? &held : nullptr);
    }

    /// Publishes `next` if `base` is still the newest version; nothing if it is not. The fields of
    /// `details` join those of the note. Unlike `update`, it does not ask the `ChangeRule`.
    [[nodiscard]] std::optional<Versioned<D>> try_publish(
        const Versioned<D>& base, D next, const Note& note,
        const Json& details = Json::object()) const {
        const std::uint64_t version = base.version + 1;
        const std::optional<Json> delta = DeltaCodec<D>::write(base.map, next);
        const bool whole = !delta || version % options_.whole_every == 0;
        if (!store_->publish(base.version, {note_text(note, details), whole ? whole_text(next) : "",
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
            if constexpr (ChecksUpdates<D>) ChangeRule<D>::check_update(base.map, next);
            if (auto published = try_publish(base, std::move(next), note))
                return std::move(*published);
        }
        detail::fail(ErrorCode::version_conflict, "could not publish after version ", base.version,
                     " in ", attempts,
                     " attempts: others were quicker, or the store has lost versions");
    }

    /// Publishes an old map as a new version. It moves no data.
    Versioned<D> roll_back(std::uint64_t version, const Note& note) const {
        const Versioned<D> old = read(version);
        return update(
            [&](D& map) {
                if constexpr (ChecksRollBacks<D>) {
                    Versioned<D> since = old;
                    for (const std::uint64_t newest = store_->newest();;
                         since = rebuild(since.version + 1, &since)) {
                        ChangeRule<D>::check_roll_back(old.map, since.map, map);
                        if (since.version >= newest) break;
                    }
                }
                map = old.map;
            },
            note);
    }

    /// The first version that the store still has.
    [[nodiscard]] std::uint64_t oldest() const { return 1; }

    /// All fields of a version's note.
    [[nodiscard]] Json note(std::uint64_t version) const {
        return detail::parse_json(store_->read(version, Part::note));
    }

    [[nodiscard]] std::vector<Revision> history(std::uint64_t count = 1000) const {
        return store_->history(count);
    }
    [[nodiscard]] Clock& clock() const noexcept { return *options_.clock; }

private:
    [[nodiscard]] std::string note_text(const Note& note,
                                        const Json& details = Json::object()) const {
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
        for (std::uint64_t at = version; !map; --at) {
            if (held != nullptr && at == held->version) {
                map = held->map;
                break;
            }
            std::string delta = store_->read(at, Part::delta);
            const std::string whole =
                held != nullptr && !delta.empty() ? "" : store_->read(at, Part::map);
            if (whole.empty() && !delta.empty()) {
                deltas.push_back(within_limit(std::move(delta)));
            } else {
                map = from_json_text<D>(whole, options_.load);
            }
        }
        for (; !deltas.empty(); deltas.pop_back()) {
            map = DeltaCodec<D>::read(*map, JsonView(detail::parse_json(deltas.back())),
                                      options_.load);
        }
        return {version, std::move(*map)};
    }

    std::shared_ptr<Store> store_;
    SharedMapOptions<D> options_;
};

}  // namespace shardring
