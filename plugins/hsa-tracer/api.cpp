// Wraps the functions of api_table.hpp.
//
// On the 64-bit little-endian ABIs that ROCm runs on, each argument and result of the API takes one
// register or one stack word, so a wrapper needs only their number. That keeps the wrappers free
// of the headers, and lets a build with those of ROCm 5.2 trace the functions of ROCm 7.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <support/patterns.hpp>

#include "api_schema.hpp"
#include "api_table.hpp"
#include "tracer.hpp"

namespace keel::hsa_tracer {
namespace {

using Word = uint64_t;
static_assert(sizeof(void*) == sizeof(Word) && std::endian::native == std::endian::little);

constexpr size_t max_arguments = 10;
constexpr std::string_view tables[] = {core_functions, amd_functions, finalizer_functions,
                                       image_functions};  // as in hsa::Table

/// Calls `visit(table, slot, signature)` for each function, in the order of `functions` below.
template <class Visit>
constexpr void for_each_function(Visit visit) {
    for (size_t table = 0; table < std::size(tables); ++table) {
        std::string_view rest = tables[table];
        std::string_view signature;
        for (size_t slot = 0; !(signature = take_signature(rest)).empty(); ++slot)
            visit(static_cast<hsa::Table>(table), slot, signature);
    }
}

constexpr size_t function_count = [] {
    size_t count = 0;
    for_each_function([&](auto...) { ++count; });
    return count;
}();

/// Stands for the arity of the one function that takes a large struct by value.
constexpr size_t takes_directives = max_arguments + 1;
constexpr auto arities = [] {
    std::array<size_t, function_count> counts{};
    size_t index = 0;
    for_each_function([&](hsa::Table table, size_t, std::string_view signature) {
        size_t count = signature[signature.find('(') + 1] != ')';
        for (const char c : signature) count += c == ',';
        if (count > max_arguments) throw "raise max_arguments";
        const bool large = table == hsa::Table::finalizer &&
                           signature.find("directives ") != std::string_view::npos;
        counts[index++] = large ? takes_directives : count;
    });
    return counts;
}();

struct Function {
    void* next;
    std::atomic<const keel_type*> type;  ///< null until the first call; it publishes `layout`
    std::atomic<const ApiSchema*> layout;
    std::string_view signature;
};
/// On the heap, which spares a process that never starts the runtime a mapping.
constinit Function* functions = nullptr;

/// A program uses few of the functions, so only those get a schema in its trace. Threads that race
/// make equal ones: a lock might be held at a fork, and a child's destructors call the runtime.
[[gnu::cold]] const keel_type* declare(Function& function) {
    static constexpr keel_type never_enabled{};
    const keel_type* type = nullptr;
    slow.run([&] {
        const auto* layout = new ApiSchema(function.signature);
        function.layout = layout;
        type = host->declare(host, &layout->schema);
    });
    const keel_type* none = nullptr;
    function.type.compare_exchange_strong(none, type != nullptr ? type : &never_enabled);
    return function.type;
}

/// Calls mostly name the agent of the call before, and the service takes longer to ask.
constinit std::atomic<const keel_hsa_agent*> last_agent{nullptr};

[[gnu::always_inline]] inline keel_value value_of(const Source& source, Word word) {
    if (!source.is_agent)
        return {.u64 = ((word & source.mask) ^ source.sign_bit) - source.sign_bit};
    const keel_hsa_agent* agent = last_agent.load(std::memory_order_acquire);
    if (agent == nullptr || agent->handle != word)
        last_agent.store(agent = queues->agent(word), std::memory_order_release);
    return {.u64 = node_of(agent)};
}

/// Not a memcpy of `bytes`, which would be a call and then stall the load of the whole word.
Word load(const void* address, uint8_t bytes) {
    const auto as = [address](auto value) -> Word {
        memcpy(&value, address, sizeof value);
        return value;
    };
    if (bytes == 8) return as(uint64_t{});
    if (bytes == 4) return as(uint32_t{});
    return bytes == 2 ? as(uint16_t{}) : as(uint8_t{});
}

[[gnu::always_inline]] inline keel_id enter(const Function& function, const keel_type* type,
                                            const Word* arguments) {
    keel_value values[max_arguments];
    keel_value* value = values;
    for (const Source& source : function.layout.load(std::memory_order_acquire)->inputs)
        *value++ = value_of(source, arguments[source.argument]);
    return keel_begin(type, values);
}

[[gnu::always_inline]] inline void leave(const Function& function, keel_id id,
                                         const Word* arguments, Word result) {
    const ApiSchema& layout = *function.layout.load(std::memory_order_acquire);
    keel_value values[max_arguments + 1];
    keel_value* value = values;
    for (const Source& source : layout.outputs) {
        const auto* address = reinterpret_cast<const void*>(arguments[source.argument]);
        const bool stored =
            address != nullptr && static_cast<uint32_t>(result) == HSA_STATUS_SUCCESS;
        *value++ = stored ? value_of(source, load(address, source.bytes)) : keel_value{KEEL_NONE};
    }
    if (layout.result.bytes != 0) *value = value_of(layout.result, result);
    keel_end(function.type.load(std::memory_order_relaxed), id, values);
}

Word word_of(Word word) { return word; }
Word word_of(const hsa_ext_control_directives_t&) { return 0; }

/// It has no destructor to run, so an exception from the program's callback passes straight
/// through.
template <class... Arguments>
[[gnu::noinline]] Word record(Arguments... arguments, Function& function) {
    const auto next = reinterpret_cast<Word (*)(Arguments...)>(function.next);
    const keel_type* type = function.type.load(std::memory_order_acquire);
    if (type == nullptr) type = declare(function);
    const Word words[] = {word_of(arguments)..., 0};
    const keel_id id = enter(function, type, words);
    const Word result = next(arguments...);
    if (id != 0) leave(function, id, words, result);
    return result;
}

/// A call that nothing wants needs no stack frame.
template <size_t Index, class... Arguments>
Word wrapper(Arguments... arguments) {
    Function& function = functions[Index];
    const keel_type* type = function.type.load(std::memory_order_acquire);
    if (type == nullptr || keel_enabled(type) != 0)
        return record<Arguments...>(arguments..., function);
    return reinterpret_cast<Word (*)(Arguments...)>(function.next)(arguments...);
}

template <size_t>
using WordAt = Word;

template <size_t Index, size_t... Positions>
void* wrapper_for(std::index_sequence<Positions...> /*arguments*/) {
    if constexpr (sizeof...(Positions) == takes_directives)
        return reinterpret_cast<void*>(
            wrapper<Index, Word, Word, Word, hsa_ext_control_directives_t, Word, Word, Word>);
    else
        return reinterpret_cast<void*>(wrapper<Index, WordAt<Positions>...>);
}

template <size_t... Index>
std::array<void*, function_count> all_wrappers(std::index_sequence<Index...> /*functions*/) {
    return {wrapper_for<Index>(std::make_index_sequence<arities[Index]>{})...};
}

/// An extension that the runtime lacks has a table of version and size 0, which is nevertheless
/// full of functions that fail: as many as in ROCm 5.2 at least.
void** slot_of(void* api, hsa::Table table, size_t slot) {
    const ApiTableVersion* version = hsa::table_of(api, table);
    if (version == nullptr || version->major_id != 0) return hsa::find_slot(api, table, slot);
    const size_t stubs = table == hsa::Table::finalizer ? 6 : table == hsa::Table::image ? 13 : 0;
    return slot < stubs ? hsa::slots_of(*version) + slot : nullptr;
}

bool selects(const std::string& pattern, const std::string& name) {
    if (pattern == "default")
        return !support::matches_any({"hsa_signal_load_*", "hsa_queue_*_index_*"}, name.c_str());
    return support::matches_any({pattern}, name.c_str());
}

}  // namespace

void hook_api(void* api, const std::vector<std::string>& include,
              const std::vector<std::string>& exclude) {
    if (functions == nullptr) functions = new Function[function_count]{};
    last_agent = nullptr;  // a restarted runtime may reuse the handle
    const auto wrappers = all_wrappers(std::make_index_sequence<function_count>{});
    std::vector<std::string> unmatched = include;
    unmatched.insert(unmatched.end(), exclude.begin(), exclude.end());
    size_t count = 0;
    for_each_function([&](hsa::Table table, size_t position, std::string_view signature) {
        const size_t index = count++;
        const std::string name(name_of(signature));
        const auto chooses = [&](const std::string& pattern) { return selects(pattern, name); };
        std::erase_if(unmatched, chooses);
        void** slot = slot_of(api, table, position);
        if (slot == nullptr || *slot == nullptr || *slot == wrappers[index]) return;
        if (std::ranges::none_of(include, chooses) || std::ranges::any_of(exclude, chooses)) return;
        functions[index].signature = signature;
        functions[index].next = std::exchange(*slot, wrappers[index]);
    });
    for (const std::string& pattern : unmatched)
        Host(host).note("the pattern \"" + pattern + "\" matches no HSA function");
}

}  // namespace keel::hsa_tracer
