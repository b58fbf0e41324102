#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <config/home.hpp>
#include <config/options.hpp>
#include <config/suggest.hpp>

namespace keel::config {
namespace {

struct UnitOfMeasure {
    const char* name;
    int64_t factor;
};

// Largest first within each family, which is how values are printed.
constexpr std::array<UnitOfMeasure, 13> size_units{{{"TiB", int64_t{1} << 40},
                                                    {"GiB", 1 << 30},
                                                    {"MiB", 1 << 20},
                                                    {"KiB", 1 << 10},
                                                    {"B", 1},
                                                    {"TB", 1'000'000'000'000},
                                                    {"GB", 1'000'000'000},
                                                    {"MB", 1'000'000},
                                                    {"kB", 1'000},
                                                    {"T", int64_t{1} << 40},
                                                    {"G", 1 << 30},
                                                    {"M", 1 << 20},
                                                    {"K", 1 << 10}}};
constexpr std::array<UnitOfMeasure, 7> duration_units{{{"h", 3'600'000'000'000},
                                                       {"min", 60'000'000'000},
                                                       {"s", 1'000'000'000},
                                                       {"ms", 1'000'000},
                                                       {"us", 1'000},
                                                       {"ns", 1},
                                                       {"m", 60'000'000'000}}};

int64_t parse_quantity(const std::string& text, std::span<const UnitOfMeasure> units,
                       const std::string& origin, const std::string& what) {
    const bool is_size = units.data() == size_units.data();
    const auto fault = [&](const std::string& cause) {
        return Error(origin, what + quoted(text) + cause);
    };
    double number = 0;
    const auto [rest, error] =
        std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
    if (error != std::errc() || !(number >= 0))
        throw fault(" does not start with a number from 0 up; did you mean something like " +
                    quoted(is_size ? "32MiB" : "250ms") + "?");
    const std::string digits(text.data(), rest);
    std::string unit =
        text.substr(std::min(text.find_first_not_of(' ', digits.size()), text.size()));
    if (unit.empty() && number == 0) return 0;
    if (unit.empty() && !is_size) throw fault(" needs a unit; did you mean \"" + digits + "s\"?");
    if (unit.empty()) unit = "B";

    for (const UnitOfMeasure& known : units) {
        if (strcasecmp(known.name, unit.c_str()) != 0) continue;
        const double value = number * static_cast<double>(known.factor);
        if (value >= 0x1p62) throw fault(" is too large");
        const auto whole = static_cast<int64_t>(value);  // llround would bring libm
        return value - static_cast<double>(whole) >= 0.5 ? whole + 1 : whole;
    }
    std::vector<std::string> spellings;
    for (const UnitOfMeasure& known : units) spellings.push_back(digits + known.name);
    throw fault(" has an unknown unit" + suggest(digits + unit, spellings));
}

std::string format_quantity(int64_t value, std::span<const UnitOfMeasure> units) {
    if (value == 0) return units.data() == size_units.data() ? "0" : "\"0s\"";
    const auto unit = std::find_if(units.begin(), units.end(), [value](const auto& known) {
        return value % known.factor == 0;
    });
    return quoted(std::to_string(value / unit->factor) + unit->name);
}

std::string format_real(double value) {
    std::array<char, 32> digits{};
    std::string text(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
    return text.find_first_of(".eni") == std::string::npos ? text + ".0" : text;
}

/// The value, without quotes, if it is a single one.
std::optional<std::string> spelling_of(const Value& value) {
    if (const auto* flag = std::get_if<bool>(&value.data)) return *flag ? "true" : "false";
    if (const auto* integer = std::get_if<int64_t>(&value.data)) return std::to_string(*integer);
    if (const auto* real = std::get_if<double>(&value.data)) return format_real(*real);
    if (const auto* text = std::get_if<std::string>(&value.data)) return *text;
    return std::nullopt;
}

/// Turns one value into a setting of one option's type.
class Checker {
public:
    Checker(Setting& setting, const Value& value, std::string key)
        : setting_(setting), value_(value), key_(std::move(key)) {}

    void check() {
        keel_setting& view = setting_.view;
        switch (setting_.option.type) {
            case KEEL_OPTION_BOOL:
                view.integer = get<bool>();
                break;
            case KEEL_OPTION_INTEGER:
                view.integer = get<int64_t>();
                break;
            case KEEL_OPTION_REAL:
                view.real = holds<int64_t>() ? static_cast<double>(get<int64_t>()) : get<double>();
                break;
            case KEEL_OPTION_TEXT:
                setting_.text = chosen(text(), value_.origin);
                break;
            case KEEL_OPTION_SIZE:
                view.integer = quantity(size_units);
                break;
            case KEEL_OPTION_DURATION:
                view.integer = quantity(duration_units);
                break;
            case KEEL_OPTION_PATH:
                if (!text().empty())
                    setting_.text =
                        std::filesystem::absolute(value_.base / expand_home(text(), value_.origin))
                            .lexically_normal();
                break;
            default:
                check_list();
        }
        check_text(setting_.text, key_, value_.origin);  // a path has grown by its folder
        for (const std::string& item : setting_.items)
            setting_.item_pointers.push_back(item.c_str());
        view.count = static_cast<uint32_t>(setting_.items.size());
        setting_.item_pointers.push_back(nullptr);
        view.size = sizeof view;
        view.text = setting_.text.c_str();
        view.items = setting_.item_pointers.data();
    }

private:
    template <class T>
    [[nodiscard]] bool holds() const {
        return std::holds_alternative<T>(value_.data);
    }
    template <class T>
    [[nodiscard]] const T& get() const {
        if (!holds<T>()) refuse_type(value_);
        return std::get<T>(value_.data);
    }
    [[nodiscard]] const std::string& text() const {
        const std::string& given = value_.bare ? *value_.bare : get<std::string>();
        check_text(given, key_, value_.origin);
        return given;
    }

    [[nodiscard]] int64_t quantity(std::span<const UnitOfMeasure> units) const {
        const bool is_number = holds<int64_t>() || holds<double>();
        return parse_quantity(is_number ? *spelling_of(value_) : text(), units, value_.origin,
                              key_ + " = ");
    }

    [[nodiscard]] std::string chosen(const std::string& word, const std::string& origin) const {
        std::vector<std::string> choices;
        for (auto choice = setting_.option.choices; choice != nullptr && *choice != nullptr;
             ++choice)
            choices.emplace_back(*choice);
        if (auto choice = spelled_as_in(choices, word)) return *choice;
        if (!choices.empty())
            throw Error(origin, key_ + " cannot be " + quoted(word) + suggest(word, choices));
        // A tracer's list of functions holds patterns, and the one choice "default".
        if (std::string_view(setting_.option.default_value) == R"(["default"])")
            return spelled_as_in({"default"}, word).value_or(word);
        return word;
    }

    void add_item(const std::string& item, const std::string& origin) {
        if (setting_.items.size() == limits::list_items)
            throw Error(origin,
                        key_ + " has more than " + std::to_string(limits::list_items) + " items");
        check_text(item, key_, origin);
        setting_.items.push_back(chosen(item, origin));
    }

    void check_list() {
        if (value_.bare) {
            const std::string& words = *value_.bare;
            for (size_t at = 0, end = 0; at < words.size(); at = end + 1) {
                end = std::min(words.find(',', at), words.size());
                at = std::min(words.find_first_not_of(' ', at), end);  // "a, b"
                add_item(words.substr(at, end - at), value_.origin);
            }
            return;
        }
        for (const Value& item : get<std::vector<Value>>()) {
            if (!std::holds_alternative<std::string>(item.data) &&
                !std::holds_alternative<int64_t>(item.data))
                refuse_type(item);
            add_item(*spelling_of(item), item.origin);
        }
    }

    [[noreturn]] void refuse_type(const Value& found) const {
        static constexpr std::array kinds{"a boolean", "an integer", "a number", "a string",
                                          "a list"};
        const auto* other = std::get_if<Value::Other>(&found.data);
        const std::string kind = other != nullptr ? other->description : kinds[found.data.index()];
        throw Error(found.origin, key_ + " must be " + type_name(setting_.option.type) + ", not " +
                                      (&found != &value_ ? "one that holds " : "") + kind +
                                      "; did you mean " + setting_.option.name + " = " + likely() +
                                      "?");
    }

    /// What the user probably wanted to write.
    [[nodiscard]] std::string likely() const {
        const auto* items = std::get_if<std::vector<Value>>(&value_.data);
        const auto word =
            spelling_of(items != nullptr && items->size() == 1 ? items->front() : value_);
        const uint32_t type = setting_.option.type;
        if (!word) return setting_.option.default_value;
        if (type == KEEL_OPTION_LIST) return "[" + quoted(*word) + "]";
        if (type == KEEL_OPTION_BOOL)
            return word->find_first_of("tTyY1") == 0 || *word == "on" ? "true" : "false";
        if (type == KEEL_OPTION_INTEGER || type == KEEL_OPTION_REAL)
            return word->find_first_not_of("-0123456789") == std::string::npos && !word->empty()
                       ? *word
                       : setting_.option.default_value;
        return items != nullptr ? quoted(*word) : setting_.option.default_value;
    }

    Setting& setting_;
    const Value& value_;
    std::string key_;
};

}  // namespace

const char* type_name(uint32_t option_type) {
    static constexpr std::array names{"true or false", "an integer",       "a number",
                                      "a string",      "a size",           "a duration",
                                      "a path",        "a list of strings"};
    return names.at(option_type);
}

int64_t parse_duration(const std::string& text, const std::string& origin) {
    return parse_quantity(text, duration_units, origin, "");
}

std::string Setting::to_toml() const {
    switch (option.type) {
        case KEEL_OPTION_BOOL:
            return view.integer != 0 ? "true" : "false";
        case KEEL_OPTION_INTEGER:
            return std::to_string(view.integer);
        case KEEL_OPTION_REAL:
            return format_real(view.real);
        case KEEL_OPTION_SIZE:
            return format_quantity(view.integer, size_units);
        case KEEL_OPTION_DURATION:
            return format_quantity(view.integer, duration_units);
        case KEEL_OPTION_LIST:
            break;
        default:
            return quoted(text);
    }
    std::vector<std::string> words;
    for (const std::string& item : items) words.push_back(quoted(item));
    return "[" + joined(words) + "]";
}

Options::Options(std::string title, std::span<const keel_option> declared, const Table* table)
    : title_(std::move(title)) {
    std::vector<std::string> names;
    for (const keel_option& option : declared) names.emplace_back(option.name);
    const Table none;
    const auto& values = (table != nullptr ? *table : none).values;
    for (const auto& [key, value] : values)
        if (std::find(names.begin(), names.end(), key) == names.end())
            throw Error(value.origin, "unknown key " + quoted(key) +
                                          (title_.empty() ? "" : " in [" + title_ + "]") +
                                          suggest(key, names));

    for (const keel_option& option : declared) {
        const std::string key = (title_.empty() ? "" : title_ + ".") + option.name;
        const auto found = values.find(option.name);
        Setting& setting = settings_.emplace_back();
        setting.option = option;
        setting.given = found != values.end();
        const Value value =
            setting.given
                ? found->second
                : parse_value(option.default_value,
                              "the default of " + key + " (in TOML, text has its own quotes)");
        setting.origin = value.origin;
        Checker(setting, value, key).check();
    }
}

const Setting* Options::find(std::string_view name) const {
    for (const Setting& setting : settings_)
        if (setting.option.name == name) return &setting;
    return nullptr;
}

void Options::respell(std::string_view name, const std::vector<std::string>& choices) {
    for (Setting& setting : settings_) {
        if (setting.option.name != name) continue;
        for (size_t i = 0; i < setting.items.size(); ++i) {
            setting.items[i] = spelled_as_in(choices, setting.items[i]).value_or(setting.items[i]);
            setting.item_pointers[i] = setting.items[i].c_str();
        }
    }
}

std::string Options::to_toml(bool with_defaults) const {
    std::string text = "\n[" + title_ + "]\n";
    for (const Setting& setting : settings_)
        if (setting.given || with_defaults)
            text += setting.option.name + (" = " + setting.to_toml()) + "\n";
    return text;
}

}  // namespace keel::config
