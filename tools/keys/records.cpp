#include "records.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <iterator>
#include <sstream>

#include "../terminal.hpp"
#include "pattern.hpp"

namespace tool {
namespace {

constexpr std::size_t judged_bytes = 500;
constexpr std::array usual_key_names{"key", "url", "uri", "path", "id"};

/// The start of each line, without its indent.
Strings starts_of(const std::vector<std::string_view>& lines) {
    Strings starts;
    for (std::string_view line : lines) {
        line = shardring::text::without_byte_order_mark(line);
        const std::size_t indent = line.find_first_not_of(" \t");
        if (indent != std::string_view::npos)
            starts.emplace_back(line.substr(indent, judged_bytes));
    }
    return starts;
}

Strings fields_of(std::string line, std::string_view separators) {
    std::ranges::replace_if(
        line, [separators](char byte) { return separators.find(byte) != separators.npos; }, ' ');
    std::istringstream words(line);
    return {std::istream_iterator<std::string>(words), {}};
}

/// An object or an array. `{user:1}:cart` and `[::1]:80` are neither.
bool is_json_structure(const std::string& line) {
    static const Pattern opening(R"re(^(\{ *["'][^"']*["'] *:|\[ *(["{[]|-?[0-9.]+ *,)))re");
    static const Pattern closing(R"re([][{},][[:blank:]]*$)re");
    return opening.is_in(line) && (line.size() == judged_bytes || closing.is_in(line));
}

/// Also a member or a string, as indented JSON has them.
bool is_json(const std::string& line) {
    static const Pattern part(R"re(^"([^"\]|\\.)*"(,?$| *: ))re");
    return is_json_structure(line) || part.is_in(line);
}

std::string time_stamp_expression() {
    const std::string weekday = "((Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?";
    const std::string month = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*";
    const std::string date = concat("([0-9]{1,4}[-/. ]([0-9]{1,2}|", month, ")[-/. ][0-9]{1,4}|",
                                    month, " +[0-9]{1,2}(,? [0-9]{4})?|[0-9]{8})");
    const std::string seconds = ":[0-9]{2}([.,][0-9]+)?";
    const std::string zone =
        "( ?[AaPp][Mm])?( ?(Z|UTC|[A-Z]{2,3}T)| ?[-+][0-9]{2}:?([0-9]{2})?| (19|20)[0-9]{2})*"
        "( [(][A-Za-z ]+ Time[)]| (Africa|America|Asia|Australia|Europe)/[A-Za-z_]+)?";
    return concat("(^|[[:blank:],;|[(\"=>])(", weekday, date,
                  ",?[[:blank:]T:_-]+[0-9]{1,2}:[0-9]{2}(", seconds, ")?|[0-9]{2}:[0-9]{2}",
                  seconds, ")", zone, "($|[][:blank:],;|)\"]|: )");
}

/// A time alone is a key, and so is a name that ends in one.
bool has_time_and_fields(const std::string& line) {
    static const Pattern stamp(time_stamp_expression());
    static const Pattern unix_time(R"re(^\[?1[0-9]{9}([0-9]{3})*(\.[0-9]+)?[][:blank:],;|])re");
    static const Pattern word("[a-z]");
    if (!stamp.is_in(line) && !unix_time.is_in(line)) return false;
    const auto time = unix_time.is_in(line) ? unix_time.find(line) : stamp.find(line);
    const auto count = [](const std::string& text) { return fields_of(text, ",;|[]()\"").size(); };
    const std::size_t after = count(time->after);
    if (after == 0) return false;
    if (word.is_in(time->before)) return count(time->before) + after >= 3;
    // A key may well be a time and a name with a bar between them.
    return after >= 2 || line[line.size() - time->after.size() - 1] != '|';
}

bool has_named_fields(const std::string& line) {
    static const Pattern two(
        R"re((^|[[:blank:]])[A-Za-z_][A-Za-z0-9_.-]*=("[^"]*"|[^[:blank:],;"]*))re"
        R"re([[:blank:]]+[A-Za-z_][A-Za-z0-9_.-]*=)re");
    return two.is_in(line);
}

/// A request with its client or its status, a message with its level, or a line that memcached or
/// redis-cli has numbered.
bool has_event(const std::string& line) {
    static const std::string request =
        R"re("?(GET|HEAD|POST|PUT|PATCH|DELETE)[[:blank:]]+[^[:blank:]]+( HTTP/[0-9.]+)?"?)re";
    static const Pattern event(
        concat("^[0-9]+(\\.[0-9]+){3}[[:blank:]](.*[[:blank:]])?", request, "|(^|[[:blank:]])",
               request, "[[:blank:]]+[1-5][0-9]{2}($|[[:blank:]])",
               "|^\\[?(TRACE|DEBUG|INFO|WARN|WARNING|ERROR)(]|:[^ ]*)?[[:blank:]]+[^[:blank:]]",
               "|^(<[0-9]+ [a-z]+|[0-9]+[)]) [^[:blank:]]"));
    return event.is_in(line);
}

bool is_log_line(const std::string& line) {
    return has_time_and_fields(line) || has_named_fields(line) || has_event(line);
}

/// As `uniq -c` writes them.
bool are_counted(const Strings& lines) {
    static const Pattern counted("^[1-9][0-9]* [^[:blank:]]+$");
    return lines.size() >= 20 &&
           std::ranges::all_of(lines, [](const std::string& line) { return counted.is_in(line); });
}

/// The first line of that kind, if a quarter or 20 of them are: a log also has comments and stack
/// traces, and a list may have a few odd keys.
const std::string* typical(const Strings& lines, bool (*is_of_kind)(const std::string&)) {
    const auto count = std::ranges::count_if(lines, is_of_kind);
    if (count < 20 && count * 4 < std::ssize(lines)) return nullptr;
    const auto is_example = [is_of_kind](const std::string& line) {
        return !line.starts_with('#') && is_of_kind(line);
    };
    const auto example = std::ranges::find_if(lines, is_example);
    return example != lines.end() ? &*example : nullptr;
}

std::string json_command(const Strings& lines) {
    static const Pattern member(R"re("([A-Za-z_][A-Za-z0-9_]*)" *: *["0-9])re");
    std::string text;
    for (const std::string& line : lines) text += line;
    Strings names;
    for (auto found = member.find(text); found && names.size() < 50;
         found = member.find(found->after))
        names.push_back(found->group);
    if (names.empty()) return "jq -r '.. | scalars'";
    const auto usual = std::ranges::find_first_of(usual_key_names, names);
    return concat("jq -r '.. | .", usual != usual_key_names.end() ? *usual : names[0],
                  "? // empty'");
}

std::string log_command(const std::string& line, bool has_comments) {
    static const Pattern last_name("^.*[[:blank:]]([A-Za-z_][A-Za-z0-9_]*)=");
    static const Pattern address("^(/|[a-z]+://)");
    const auto value_of = [](const std::string& name) {
        return concat("sed -nE 's/(^|.*[[:blank:]])", name, R"(="?([^[:blank:]"]*).*/\2/p')");
    };
    for (const char* name : usual_key_names) {
        if (concat(" ", line).find(concat(" ", name, "=")) != std::string::npos)
            return value_of(name);
    }
    static const Pattern redis_monitor(R"re(] "[A-Za-z]+" ")re");
    if (redis_monitor.is_in(line)) return R"(awk -F '"' '{ print $4 }')";
    if (line.ends_with('"') && std::ranges::count(line, '"') == 2)
        return R"(awk -F '"' '{ print $2 }')";
    std::string mark;
    for (const char* other : {",", ";", "|"}) {
        if (std::ranges::count(line, *other) >= std::ssize(fields_of(line, mark))) mark = other;
    }
    Strings fields = fields_of(line, "");
    if (!mark.empty()) {
        fields.clear();
        std::istringstream cells(line);
        for (std::string cell; std::getline(cells, cell, mark[0]);) fields.push_back(cell);
    }
    const auto key =
        std::ranges::find_if(fields, [](const std::string& field) { return address.is_in(field); });
    if (const auto named = last_name.find(line); named && key == fields.end())
        return value_of(named->group);
    return concat("awk ", mark.empty() ? "" : concat("-F '", mark, "' "),
                  has_comments ? "'!/^#/ " : "'", "{ print $",
                  key != fields.end() ? concat(key - fields.begin() + 1) : "NF", " }'");
}

[[noreturn]] void refuse_form(const std::string& source, const char* form,
                              const std::string& example, const std::string& command) {
    fail(ErrorCode::bad_format, quote(source), " holds ", form, ", such as ", quote(example),
         ", and not keys alone; extract the key with a command like `", command,
         "`, or give --lines-are-keys if these really are the keys");
}

void refuse_json_lines(const Strings& lines, const std::string& source,
                       bool (*is_of_kind)(const std::string&)) {
    const std::string* example = typical(lines, is_of_kind);
    if (example == nullptr && lines.size() > 1 && (lines[0] == "[" || lines[0] == "{"))
        example = &lines[1];
    if (example != nullptr) refuse_form(source, "JSON", *example, json_command(lines));
}

}  // namespace

void refuse_records(const std::vector<std::string_view>& keys, const std::string& source) {
    const Strings lines = starts_of(keys);
    refuse_json_lines(lines, source, is_json);
    if (const std::string* example = typical(lines, is_log_line))
        refuse_form(source, "the lines of a log", *example,
                    log_command(*example, lines[0].starts_with('#')));
    if (are_counted(lines))
        refuse_form(source, "keys with their counts", lines[0],
                    "awk '{ while ($1-- > 0) print $2 }'");
}

void refuse_json(const std::vector<std::string_view>& lines, const std::string& source) {
    refuse_json_lines(starts_of(lines), source, is_json_structure);
}

}  // namespace tool
