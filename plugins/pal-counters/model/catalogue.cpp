#include "catalogue.hpp"

#include <algorithm>
#include <base/read_file.hpp>
#include <base/toml.hpp>
#include <base/toml_limits.hpp>
#include <stdexcept>

#include "builtin_catalogue.hpp"
#include "measurement.hpp"

namespace keel::pal {
namespace {

constexpr size_t max_file_bytes = 1 << 20;
constexpr size_t max_keys = 32'768;
constexpr size_t max_text_bytes = 4096;
constexpr uint32_t max_registers = 64;
constexpr uint32_t max_instances = 256;
constexpr uint32_t default_max_event = 1023;
constexpr size_t max_chips = 64;  // each gets a copy of every entry

using Names = std::initializer_list<std::string_view>;

[[noreturn]] void fail(const toml::source_region& where, const std::string& message) {
    throw std::runtime_error((where.path ? *where.path : "catalogue") + ":" +
                             std::to_string(where.begin.line) + ": " + message);
}

const toml::table& table_of(const toml::node& node, const std::string& what, Names keys = {}) {
    const toml::table* table = node.as_table();
    if (table == nullptr) fail(node.source(), what + " must be a table");
    for (const auto& [key, value] : *table) {
        if (keys.size() == 0 || std::find(keys.begin(), keys.end(), key.str()) != keys.end())
            continue;
        std::string message = "unknown key \"" + std::string(key.str()) + "\" in " + what + "; use";
        for (const std::string_view known : keys) (message += ' ') += known;
        fail(key.source(), message);
    }
    return *table;
}

const toml::node& required(const toml::table& table, const char* key) {
    const toml::node* node = table.get(key);
    if (node == nullptr) fail(table.source(), std::string("this entry needs \"") + key + "\"");
    return *node;
}

std::string text_of(const toml::node* node, const char* what, const std::string& absent = {}) {
    if (node == nullptr) return absent;
    if (!node->is_string()) fail(node->source(), std::string(what) + " must be text in quotes");
    const std::string& text = node->as_string()->get();
    if (text.size() > max_text_bytes)
        fail(node->source(), std::string(what) + " is longer than 4 KiB");
    return text;
}

uint32_t number_of(const toml::node& node, const std::string& what, uint32_t low, uint32_t high) {
    const toml::value<int64_t>* number = node.as_integer();
    if (number == nullptr || number->get() < low || number->get() > high)
        fail(node.source(), what + " must be a whole number from " + std::to_string(low) + " to " +
                                std::to_string(high));
    return static_cast<uint32_t>(number->get());
}

/// Calls `read(name, table)` for each [section.NAME] of a file.
template <class Read>
void for_each_entry(const toml::table& file, const char* section, Names keys, Read read) {
    const toml::node* entries = file.get(section);
    if (entries == nullptr) return;
    for (const auto& [key, node] : table_of(*entries, section)) {
        const std::string name(key.str());
        if (!is_name(name))
            fail(key.source(), "\"" + name + "\" is no name: use letters, digits and _");
        if (name.size() > max_text_bytes) fail(key.source(), "a name is longer than 4 KiB");
        read(name, table_of(node, std::string(section) + "." + name, keys));
    }
}

class Loader {
public:
    /// Each stage reads every file, so that our entries also apply to the user's chips.
    Catalogue load(const std::vector<toml::table>& files) {
        for (const toml::table& file : files)
            table_of(file, "the catalogue", {"chips", "blocks", "counters", "metrics"});
        for (const toml::table& file : files) read_chips(file);
        for (const toml::table& file : files) read_blocks(file);
        for (const toml::table& file : files) {
            read_counters(file);
            read_metrics(file);
        }
        drop_unusable_metrics(files.back());
        return std::move(catalogue_);
    }

private:
    /// A value is plain, and so for every chip, or a table by chip or family.
    const toml::node* value_for(const Chip& chip, const toml::node* node) const {
        if (node == nullptr || !node->is_table()) return node;
        const toml::table& values = *node->as_table();
        for (const auto& entry : values) {
            const std::string_view key = entry.first.str();
            if (key.empty() ||
                std::none_of(catalogue_.chips.begin(), catalogue_.chips.end(),
                             [key](const Chip& c) { return c.name == key || c.family == key; }))
                fail(entry.first.source(), "\"" + std::string(key) +
                                               "\" is no chip or family; the chips are " +
                                               catalogue_.chip_names());
        }
        const toml::node* own = values.get(chip.name);
        return own != nullptr ? own : values.get(chip.family);
    }

    void read_chips(const toml::table& file) {
        for_each_entry(
            file, "chips", {"family", "orca_numbering"},
            [this](const std::string& name, const toml::table& entry) {
                auto& chips = catalogue_.chips;
                auto chip = std::find_if(chips.begin(), chips.end(),
                                         [&](const Chip& known) { return known.name == name; });
                if (chip == chips.end()) chip = chips.insert(chip, Chip{name});
                if (chips.size() > max_chips)
                    fail(entry.source(), "more than " + std::to_string(max_chips) + " chips");
                chip->family = text_of(entry.get("family"), "family", chip->family);
                const toml::node* orca = entry.get("orca_numbering");
                chip->orca_numbering = text_of(orca, "orca_numbering", chip->orca_numbering);
                if (orca != nullptr && orca_numbering(chip->orca_numbering).empty())
                    fail(orca->source(), "no ORCA numbering is called " + chip->orca_numbering);
            });
    }

    void read_blocks(const toml::table& file) {
        for_each_entry(
            file, "blocks", {"registers", "instances", "max_event"},
            [this](const std::string& name, const toml::table& entry) {
                for (Chip& chip : catalogue_.chips) {
                    const toml::node* registers = value_for(chip, &required(entry, "registers"));
                    if (registers == nullptr) continue;
                    Block& block =
                        chip.blocks.try_emplace(name, Block{0, 1, default_max_event}).first->second;
                    block.registers = number_of(*registers, "registers", 1, max_registers);
                    if (const toml::node* instances = value_for(chip, entry.get("instances")))
                        block.instances = number_of(*instances, "instances", 1, max_instances);
                    if (const toml::node* max_event = value_for(chip, entry.get("max_event")))
                        block.max_event = number_of(*max_event, "max_event", 0, UINT16_MAX);
                }
            });
    }

    /// An entry that extends an earlier one to another chip need not describe it again.
    Definition described(const std::string& name, const toml::table& entry) {
        if (is_constant(name)) fail(entry.source(), name + " is the name of a constant");
        Definition& words = words_[name];
        words.description = text_of(entry.get("description"), "description", words.description);
        words.unit = text_of(entry.get("unit"), "unit", words.unit);
        return words;
    }

    void read_counters(const toml::table& file) {
        for_each_entry(
            file, "counters", {"description", "unit", "block", "event"},
            [this](const std::string& name, const toml::table& entry) {
                Definition counter = described(name, entry);
                counter.block = text_of(&required(entry, "block"), "block");
                const toml::node& events = required(entry, "event");
                bool used = false;
                for (Chip& chip : catalogue_.chips) {
                    const toml::node* event = value_for(chip, &events);
                    const auto block = chip.blocks.find(counter.block);
                    if (event == nullptr || block == chip.blocks.end()) continue;
                    counter.event =
                        number_of(*event, "an event of " + counter.block + " on " + chip.name, 0,
                                  block->second.max_event);
                    chip.counters[name] = counter;
                    used = true;
                }
                if (!used)
                    fail(entry.source(), name + ": none of its chips has a block " + counter.block);
            });
    }

    void read_metrics(const toml::table& file) {
        const toml::node_view<const toml::node> counters = file["counters"];
        for_each_entry(
            file, "metrics", {"description", "unit", "formula"},
            [&](const std::string& name, const toml::table& entry) {
                if (counters[name]) fail(entry.source(), name + " is both a counter and a metric");
                Definition metric = described(name, entry);
                for (Chip& chip : catalogue_.chips) {
                    const toml::node* formula = value_for(chip, &required(entry, "formula"));
                    if (formula == nullptr) continue;
                    metric.formula = text_of(formula, "formula");
                    try {
                        parse_formula(metric.formula);
                    } catch (const std::runtime_error& error) {
                        fail(formula->source(), "the formula of " + name + ": " + error.what());
                    }
                    chip.counters[name] = metric;
                }
            });
    }

    /// A metric exists where its inputs do. One of the user's that works nowhere is a mistake.
    void drop_unusable_metrics(const toml::table& user_file) {
        std::map<std::string, std::string> faults;
        for (Chip& chip : catalogue_.chips) {
            std::vector<std::string> unusable;
            for (const auto& [name, definition] : chip.counters) {
                if (definition.formula.empty()) continue;
                try {
                    resolve(name, {&chip});
                } catch (const std::runtime_error& error) {
                    faults[name] = error.what();
                    unusable.push_back(name);
                }
            }
            for (const std::string& name : unusable) chip.counters.erase(name);
        }
        for_each_entry(
            user_file, "metrics", {}, [&](const std::string& name, const toml::table& entry) {
                const toml::node* formulas = entry.get("formula");
                if (std::none_of(catalogue_.chips.begin(), catalogue_.chips.end(),
                                 [&](const Chip& chip) {
                                     return value_for(chip, formulas) != nullptr &&
                                            chip.counters.contains(name);
                                 }))
                    fail(formulas->source(), name + " works on no chip: " + faults[name]);
            });
    }

    Catalogue catalogue_;
    std::map<std::string, Definition> words_;
};

toml::table parse(std::string_view text, const std::string& name) {
    if (text.size() > max_file_bytes)
        throw std::runtime_error(name + ": a catalogue is at most 1 MiB");
    if (const auto excess = base::toml_limits::check(text, max_keys))
        throw std::runtime_error(name + ":" + std::to_string(excess->line) + ": " + excess->cause);
    try {
        return toml::parse(text, std::string_view(name));
    } catch (const toml::parse_error& error) {
        fail(error.source(), "not valid TOML in UTF-8: " + std::string(error.description()));
    }
}

}  // namespace

const Chip* Catalogue::find(const std::string& gfx_name) const {
    const Chip* best = nullptr;
    for (const Chip& chip : chips)
        if (gfx_name.starts_with(chip.name) && (!best || chip.name.size() > best->name.size()))
            best = &chip;
    return best;
}

std::string Catalogue::chip_names() const {
    std::string names;
    for (const Chip& chip : chips) names += (names.empty() ? "" : ", ") + chip.name;
    return names;
}

Catalogue parse_catalogue(std::string_view ours, std::string_view users,
                          const std::string& user_path) {
    std::vector<toml::table> files;
    files.push_back(parse(ours, "Keel's catalogue"));
    files.push_back(parse(users, user_path));
    return Loader().load(files);
}

Catalogue load_catalogue(const std::string& user_path) {
    const auto [text, fault] =
        user_path.empty() ? base::FileText() : base::read_file(user_path, max_file_bytes);
    if (fault != nullptr)
        throw std::runtime_error("cannot read the catalogue " + user_path + ": " + fault);
    return parse_catalogue(builtin_catalogue, text, user_path);
}

}  // namespace keel::pal
