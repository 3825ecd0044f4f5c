#include "allocator.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace {

std::size_t allocations_left = test::Ration::plenty;
std::size_t bytes_left = test::Ration::plenty;

void* allocate(std::size_t size, std::size_t alignment) {
    if (allocations_left == 0 || size > bytes_left) throw std::bad_alloc();
    --allocations_left;
    bytes_left -= size;
    void* block = nullptr;
    if (::posix_memalign(&block, std::max(alignment, alignof(std::max_align_t)),
                         std::max<std::size_t>(size, 1)) != 0)
        throw std::bad_alloc();
    return block;
}

}  // namespace

test::Ration::Ration(std::size_t allocations, std::size_t bytes) {
    allocations_left = allocations;
    bytes_left = bytes;
}

test::Ration::~Ration() { allocations_left = bytes_left = plenty; }

// Every form that is used, since the sanitizers bring their own of each.
void* operator new(std::size_t size) { return allocate(size, 1); }
void* operator new[](std::size_t size) { return allocate(size, 1); }
void* operator new[](std::size_t size, std::align_val_t alignment) {
    return allocate(size, static_cast<std::size_t>(alignment));
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
    return std::malloc(size);
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }
void operator delete[](void* block) noexcept { std::free(block); }
void operator delete[](void* block, std::size_t /*size*/) noexcept { std::free(block); }
void operator delete[](void* block, std::align_val_t /*alignment*/) noexcept { std::free(block); }
