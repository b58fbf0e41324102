// Wraps the functions of api_table.hpp.
//
// On the 64-bit little-endian ABIs that ROCm runs on, each argument and result of the API takes one
// register or one stack word, so a wrapper needs only their number. That keeps the wrappers free
// of the headers, and lets a build with those of ROCm 5.2 trace the functions of ROCm 7.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "api_schema.hpp"
#include "api_table.hpp"
#include "tracer.hpp"

namespace keel::hsa_tracer {
namespace {

using support::api::Conversion;
using support::api::load;
using support::api::Source;
using support::api::Word;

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
/// On the heap, so that a process which never starts the runtime needs no memory for it.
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

/// A cache: most calls name the same agent as the call before, and asking the service is slower.
constinit std::atomic<const keel_hsa_agent*> last_agent{nullptr};

[[gnu::always_inline]] inline keel_value value_of(const Source& source, Word word) {
    if (source.conversion == Conversion::none) return {.u64 = source.integer_in(word)};
    const keel_hsa_agent* agent = last_agent.load(std::memory_order_acquire);
    if (agent == nullptr || agent->handle != word)
        last_agent.store(agent = queues->agent(word), std::memory_order_release);
    return {.u64 = node_of(agent)};
}

[[gnu::always_inline]] inline keel_id enter(const Function& function, const keel_type* type,
                                            const Word* arguments) {
    keel_value values[max_arguments];
    keel_value* value = values;
    for (const Source& source : function.layout.load(std::memory_order_acquire)->inputs)
        *value++ = value_of(source, load<Word>(arguments, source.offset));
    return keel_begin(type, values);
}

[[gnu::always_inline]] inline void leave(const Function& function, keel_id id,
                                         const Word* arguments, Word result) {
    const ApiSchema& layout = *function.layout.load(std::memory_order_acquire);
    keel_value values[max_arguments + 1];
    keel_value* value = values;
    for (const Source& source : layout.outputs) {
        const auto* address = load<const void*>(arguments, source.offset);
        const bool stored =
            address != nullptr && static_cast<uint32_t>(result) == HSA_STATUS_SUCCESS;
        *value++ =
            stored ? value_of(source, source.word_stored_at(address)) : keel_value{KEEL_NONE};
    }
    if (layout.result) value->u64 = layout.result->integer_in(result);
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
    constexpr size_t finalizer_stubs = 6;
    constexpr size_t image_stubs = 13;
    const size_t stubs = table == hsa::Table::finalizer ? finalizer_stubs
                         : table == hsa::Table::image   ? image_stubs
                                                        : 0;
    return slot < stubs ? hsa::slots_of(*version) + slot : nullptr;
}

}  // namespace

void hook_api(void* api, const std::vector<std::string>& include,
              const std::vector<std::string>& exclude) {
    if (functions == nullptr) functions = new Function[function_count]{};
    last_agent = nullptr;  // a restarted runtime may reuse the handle
    const auto wrappers = all_wrappers(std::make_index_sequence<function_count>{});
    const support::api::FunctionFilter filter(include, exclude,
                                              {"hsa_signal_load_*", "hsa_queue_*_index_*"});
    std::vector<std::string> names;
    for_each_function([&](hsa::Table table, size_t position, std::string_view signature) {
        const size_t index = names.size();
        names.emplace_back(name_of(signature));
        void** slot = slot_of(api, table, position);
        if (slot == nullptr || *slot == nullptr || *slot == wrappers[index]) return;
        if (!filter.wants(names.back())) return;
        functions[index].signature = signature;
        functions[index].next = std::exchange(*slot, wrappers[index]);
    });
    filter.note_unmatched_patterns(host, "HSA",
                                   [&](auto test) { return std::ranges::any_of(names, test); });
}

}  // namespace keel::hsa_tracer
