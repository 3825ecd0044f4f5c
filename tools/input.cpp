#include "input.hpp"

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <memory>
#include <system_error>

#include "terminal.hpp"

namespace tool {
namespace {

bool may_start_json(const std::string& start) {
    try {
        return !Json::parse(start).is_discarded();
    } catch (const Json::parse_error& error) {
        return error.byte > start.size();  // it is only cut short
    } catch (const Json::exception&) {
        return false;
    }
}

std::string read_whole(const std::string& path, bool is_json) {
    constexpr std::size_t most_bytes = std::size_t{1} << 30;
    const std::string source = path == "-" ? "standard input" : quote(path);
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> opened(
        path == "-" ? nullptr : std::fopen(path.c_str(), "rb"), std::fclose);
    std::FILE* file = path == "-" ? stdin : opened.get();
    if (file != nullptr && isatty(fileno(file)) != 0) ProgressLine::get().stand_still();
    std::string text;
    std::string block(std::size_t{1} << 16, '\0');
    while (file != nullptr && std::ferror(file) == 0) {
        if (std::feof(file) != 0) return text;
        if (is_json && text.size() == block.size() && !may_start_json(text)) return text;
        const std::size_t size = std::fread(block.data(), 1, block.size(), file);
        if (text.size() + size > most_bytes)
            fail(ErrorCode::limit_exceeded, source, " is larger than the limit of ", most_bytes,
                 " bytes");
        text.append(block, 0, size);
    }
    fail(ErrorCode::io_failure, "cannot read ", source, ": ",
         std::generic_category().message(errno));
}

}  // namespace

std::string read_input(const std::string& path) { return read_whole(path, false); }

std::string read_json_input(const std::string& path) { return read_whole(path, true); }

}  // namespace tool
