#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace shardring::detail {

/// An array that never changes once built, so copies share it. A distributor made of these
/// copies in constant time without throwing, and a change is built aside and then swapped in.
template <class T>
class SharedArray {
public:
    SharedArray() = default;
    // No move: a moved-from distributor keeps its value, so its parts cannot disagree.
    SharedArray(const SharedArray&) = default;
    SharedArray& operator=(const SharedArray&) = default;
    ~SharedArray() = default;

    explicit SharedArray(std::vector<T> items) {
        const auto* held = new std::vector<T>(std::move(items));
        owner_ = std::shared_ptr<const void>(
            static_cast<const void*>(held),
            +[](const void* block) { delete static_cast<const std::vector<T>*>(block); });
        items_ = *held;
    }

    /// Replaces the array with `size` items that the caller must write before it is shared.
    [[nodiscard]] std::span<T> allocate(std::size_t size) {
        T* items = new T[size];
        owner_ = std::shared_ptr<const void>(
            static_cast<const void*>(items),
            +[](const void* block) { delete[] static_cast<const T*>(block); });
        items_ = {items, size};
        return {items, size};
    }

    [[nodiscard]] const T& operator[](std::size_t index) const noexcept { return items_[index]; }
    [[nodiscard]] std::size_t size() const noexcept { return items_.size(); }
    [[nodiscard]] bool empty() const noexcept { return items_.empty(); }
    [[nodiscard]] const T* begin() const noexcept { return items_.data(); }
    [[nodiscard]] const T* end() const noexcept { return items_.data() + items_.size(); }
    [[nodiscard]] std::span<const T> span() const noexcept { return items_; }
    [[nodiscard]] std::size_t bytes() const noexcept { return items_.size_bytes(); }

private:
    std::span<const T> items_;
    std::shared_ptr<const void> owner_;
};

}  // namespace shardring::detail
