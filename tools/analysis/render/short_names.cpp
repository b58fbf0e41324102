#include "render/short_names.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <span>

namespace keel::analysis {
namespace {

bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

/// Where the character with this index starts.
size_t offset_of(std::string_view text, size_t characters) {
    size_t at = 0;
    while (at < text.size() && (!starts_character(text[at]) || characters-- > 0)) ++at;
    return at;
}

/// "f<A<B>, C>" becomes "f<...>" for `kept_depth` 0, and "f<A<...>, C>" for 1.
std::string without_templates(const std::string& name, int kept_depth) {
    std::string text;
    int depth = 0;
    for (const char c : name) {
        if (c == '>' && depth > 0 && --depth == kept_depth) text += "...";
        if (depth <= kept_depth) text += c;
        if (c == '<') ++depth;
    }
    return depth == 0 ? text : name;
}

bool in_word(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

/// A long function template as its own name and those in its arguments, without namespaces,
/// numbers and built-in types: "reduce_kernel<ReduceOp, sum_functor>". Other names stay whole.
std::string kernel_gist(const std::string& name) {
    constexpr size_t longest_whole = 60;
    constexpr size_t most_arguments = 3;
    constexpr std::string_view uninformative[] = {
        "void", "bool",  "char",  "short", "int",      "long",   "unsigned",  "float",    "double",
        "true", "false", "const", "array", "operator", "lambda", "anonymous", "namespace"};
    if (name.size() <= longest_whole || !name.starts_with("void ")) return name;

    std::vector<std::string_view> words;
    int angles = 0;
    int parentheses = 0;
    bool closed = false;
    for (auto at = name.begin(); at != name.end() && !closed;) {
        const auto end = std::find_if_not(at, name.end(), in_word);
        if (end == at) {
            angles += (*at == '<' ? 1 : 0) - (*at == '>' ? 1 : 0);
            parentheses += (*at == '(' ? 1 : 0) - (*at == ')' ? 1 : 0);
            closed = *at++ == '>' && angles == 0 && parentheses == 0;
            continue;
        }
        const std::string_view word(at, end);
        if (parentheses == 0 && words.size() <= most_arguments &&
            std::isdigit(static_cast<unsigned char>(*at)) == 0 &&
            !std::string_view(end, name.end()).starts_with("::") &&
            std::ranges::count(uninformative, word) == 0 && std::ranges::count(words, word) == 0)
            words.push_back(word);
        at = end;
    }
    if (!closed || words.empty()) return name;
    std::string gist(words[0]);
    for (size_t i = 1; i < words.size(); ++i) gist.append(i == 1 ? "<" : ", ").append(words[i]);
    return words.size() > 1 ? gist + ">" : gist;
}

/// Where the " (heat.c:42)" or the "heat.c:42" at the end of a name begins; its size if it has
/// none.
size_t start_of_place(std::string_view name) {
    const bool is_bracketed = name.ends_with(')');
    const std::string_view rest = name.substr(0, name.size() - (is_bracketed ? 1 : 0));
    const size_t colon = rest.find_last_not_of("0123456789");
    if (colon == std::string_view::npos || colon + 1 == rest.size() || rest[colon] != ':')
        return name.size();
    const size_t start = is_bracketed ? name.rfind(" (") : name.rfind(' ') + 1;
    constexpr size_t longest_place = 300;
    return start < name.size() && name.size() - start <= longest_place ? start : name.size();
}

std::string without_middle(const std::string& text, size_t width) {
    if (width_of(text) <= width) return text;
    const size_t tail = (width - 3) * 2 / 5;
    return text.substr(0, offset_of(text, width - 3 - tail)) + "..." +
           text.substr(offset_of(text, width_of(text) - tail));
}

std::string shortened_function(const std::string& whole, size_t width) {
    std::string name = whole;
    for (int depth = 2; depth >= 1 && width_of(name) > width; --depth)
        name = without_templates(name, depth);
    if (width_of(name) <= width) return name;
    name = kernel_gist(whole);
    if (name == whole) name = without_templates(name, 0);
    if (width_of(name) > width && name.starts_with("void ")) name.erase(0, 5);
    return without_middle(name, width);
}

/// A name's identifiers and numbers. A very long one, as of a cuBLAS kernel, is split further.
std::vector<std::string_view> words_of(const std::string& name) {
    constexpr ptrdiff_t longest_word = 40;
    std::vector<std::string_view> words;
    for (auto at = name.begin(); (at = std::find_if(at, name.end(), in_word)) != name.end();) {
        const auto end = std::find_if_not(at, name.end(), in_word);
        const bool is_split = end - at > longest_word;
        while (at != end) {
            const auto part_end = is_split ? std::find(at + 1, end, '_') : end;
            words.emplace_back(is_split && *at == '_' ? at + 1 : at, part_end);
            at = part_end;
        }
    }
    return words;
}

/// One of several names that have the same short form.
struct Collision {
    const std::string* name;
    std::vector<std::string_view> words;
    std::string marks = {};  ///< the words at which it parts from the others
};

/// The names are sorted by their words. Each has the first word in which it differs from each
/// other.
void find_marks(std::span<Collision> collisions) {
    for (std::vector<std::span<Collision>> groups{collisions}; !groups.empty();) {
        std::span<Collision> group = groups.back();
        groups.pop_back();
        const std::vector<std::string_view>& first = group.front().words;
        if (first == group.back().words) continue;
        const auto index = static_cast<size_t>(
            std::ranges::mismatch(first, group.back().words).in1 - first.begin());
        const auto word_of = [index](const Collision& collision) {
            return index < collision.words.size() ? collision.words[index] : "";
        };
        while (!group.empty()) {
            const std::string_view word = word_of(group.front());
            size_t count = 0;
            for (; count < group.size() && word_of(group[count]) == word; ++count)
                if (!word.empty())
                    group[count].marks.append(group[count].marks.empty() ? "" : ", ").append(word);
            groups.push_back(group.first(count));
            group = group.subspan(count);
        }
    }
}

}  // namespace

size_t width_of(std::string_view text) {
    return static_cast<size_t>(std::count_if(text.begin(), text.end(), starts_character));
}

std::string shortened(std::string name, size_t width) {
    constexpr size_t narrowest_function = 12;
    if (width_of(name) <= width) return name;
    const size_t start = start_of_place(name);
    const std::string place = name.substr(start);
    name.resize(start);
    return shortened_function(
               name, std::max(width - std::min(width, width_of(place)), narrowest_function)) +
           place;
}

ShortNames::ShortNames(const Table* kernels) {
    if (kernels != nullptr)
        for (const Row& row : rows_of(*kernels)) add(printable(row.text("name")));
}

ShortNames::ShortNames(const std::vector<Table>& tables)
    : ShortNames([&]() -> const Table* {
          const auto kernels = std::ranges::find(tables, "kernels", &Table::key);
          return kernels != tables.end() ? &*kernels : nullptr;
      }()) {}

void ShortNames::add(const std::string& name) {
    if (names_.insert(name).second) forms_.clear();
}

std::string ShortNames::form_of(const std::string& name, size_t width, bool is_gist) {
    const auto plain_form = [is_gist](const std::string& whole, size_t room) {
        return shortened(is_gist ? kernel_gist(whole) : whole, room);
    };
    if (std::string form = plain_form(name, width); form == name || !names_.contains(name))
        return form;
    const auto [entry, is_new] = forms_.try_emplace({width, is_gist});
    std::map<std::string_view, std::string>& forms = entry->second;
    if (!is_new) return forms.at(name);

    std::map<std::string, std::vector<Collision>> by_form;
    for (const std::string& each : names_) by_form[plain_form(each, width)].push_back({&each, {}});
    std::set<std::string> taken;
    for (const auto& [form, collisions] : by_form)
        if (collisions.size() == 1 || names_.contains(form)) taken.insert(form);
    for (auto& [form, collisions] : by_form) {
        if (collisions.size() == 1) {
            forms[*collisions[0].name] = form;
            continue;
        }
        for (Collision& collision : collisions) collision.words = words_of(*collision.name);
        std::ranges::stable_sort(collisions, {}, &Collision::words);
        find_marks(collisions);
        for (size_t number = 0; const Collision& collision : collisions) {
            const auto with = [&](const std::string& mark) {
                return plain_form(*collision.name, width - std::min(width, mark.size())) + mark;
            };
            constexpr size_t least_room = 8;
            std::string marked =
                with(collision.marks.empty()
                         ? ""
                         : " [" + without_middle(collision.marks, std::max(width / 2, least_room)) +
                               "]");
            while (!taken.insert(marked).second) marked = with(" #" + std::to_string(++number));
            forms[*collision.name] = marked;
        }
    }
    return forms.at(name);
}

}  // namespace keel::analysis
