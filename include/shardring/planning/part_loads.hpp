#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "shardring/planning/hot_keys.hpp"
#include "shardring/planning/part_list.hpp"

namespace shardring::detail {

/// Which hashes were seen before, in at most 16 MiB. Past ten million it errs toward "seen".
template <std::unsigned_integral Word>
class SeenFilter {
public:
    explicit SeenFilter(std::size_t expected)
        : words_(std::bit_ceil(std::clamp<std::size_t>(expected, 1, std::size_t{1} << 21))) {}

    /// False if it was there already.
    bool insert(std::uint64_t hash) {
        Word bits = 0;
        for (const int shift : {40, 46, 52, 58})
            bits |= Word{1} << ((hash >> shift) % (8 * sizeof(Word)));
        Word& word = words_[static_cast<std::size_t>(hash) & (words_.size() - 1)];
        const bool is_new = (word & bits) != bits;
        word |= bits;
        return is_new;
    }

private:
    std::vector<Word> words_;
};

/// Estimates the load of each part from a sample, in memory that does not grow with it.
///
/// A key's first request says that new keys come, and not where the next will fall. So that load
/// is spread over the arcs by their width, and only the repeats stay with the key.
template <HasNodes D, DirectoryKey Key>
class PartLoads {
public:
    PartLoads(const PartList<D>& parts, std::size_t nodes)
        : parts_(&parts),
          nodes_(static_cast<double>(nodes)),
          loads_(parts.size()),
          hot_(std::min<std::size_t>(16 * nodes + 256, limits::slots)) {}

    /// `variance` is that of `load` from one sample to the next.
    template <class T>
    void add(const T& key, double load, double variance) {
        const std::size_t part = owned_part_of(key);
        if (part == parts_->nowhere) return;
        loads_[part] += load;
        total_ += load;
        variance_ += variance;
        // Only a part with much of a node's load can hold a key that is too hot.
        if (8 * nodes_ * loads_[part] > total_)
            hot_.record(Key(own(key)),
                        static_cast<std::uint64_t>(std::min(load * hits_a_unit, 0x1p62)));
    }

    /// A load that stands for keys that have not been seen.
    template <class T>
    void add_unseen(const T& key, double load, double variance) {
        const std::size_t part = owned_part_of(key);
        if (part == parts_->nowhere) return;
        const bool has_width = part < parts_->arcs() && !std::isnan((*parts_)[0].share);
        (has_width ? unseen_ : loads_[part]) += load;
        // Widths do not vary by chance, but a few requests cannot show that keys rarely repeat.
        if (!has_width || ++first_requests_ <= 4 * nodes_) variance_ += variance;
        total_ += load;
    }

    void add_variance(double variance) { variance_ += std::max(variance, 0.0); }

    [[nodiscard]] std::vector<double> loads() const {
        std::vector<double> all = loads_;
        for (std::size_t arc = 0; unseen_ > 0 && arc < parts_->arcs(); ++arc)
            all[arc] += unseen_ * (*parts_)[arc].share;
        return all;
    }

    /// The standard deviation of a node's load by chance alone, over the mean load.
    [[nodiscard]] double noise() const {
        return total_ > 0 ? std::sqrt(variance_ * nodes_) / total_ : 0;
    }

    /// Calls `visit(key, load)` for the keys that surely have more load than this, heaviest first.
    template <std::invocable<const Key&, double> Visit>
    void for_each_key_above(double least, const Visit& visit) const {
        for (const auto& entry : hot_.above(0)) {
            const double load = static_cast<double>(entry.count - entry.error) / hits_a_unit;
            if (load > least) visit(entry.key, load);
        }
    }

private:
    /// `HotKeys` counts in whole numbers.
    static constexpr double hits_a_unit = 1024;

    template <class T>
    [[nodiscard]] std::size_t owned_part_of(const T& key) const {
        const std::size_t part = parts_->part_of(key);
        return part < parts_->arcs() ||
                       (part != parts_->nowhere && (*parts_)[part].owner != nullptr)
                   ? part
                   : parts_->nowhere;
    }

    const PartList<D>* parts_;
    double nodes_;
    std::vector<double> loads_;
    double unseen_ = 0;
    double first_requests_ = 0;
    double total_ = 0;
    double variance_ = 0;
    HotKeys<Key> hot_;
};

}  // namespace shardring::detail
