#pragma once

#include <unistd.h>

#include <iostream>
#include <string>

namespace bench {

/// One line that rewrites itself, on a terminal only. An empty text clears it.
inline void show_progress(const std::string& text) {
    if (isatty(STDERR_FILENO) != 0) std::cerr << "\r\x1b[K" << text << std::flush;
}

}  // namespace bench
