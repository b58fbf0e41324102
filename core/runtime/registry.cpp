#include "registry.hpp"

#include <algorithm>
#include <format/meanings.hpp>
#include <runtime/runtime.hpp>
#include <runtime/structs.hpp>
#include <stdexcept>
#include <unordered_map>

#include "checked_calls.hpp"
#include "contexts.hpp"
#include "critical_section.hpp"
#include "process.hpp"
#include "record.hpp"

namespace keel::runtime {
namespace {

constexpr size_t max_string_bytes = 1 << 20;

/// An array that grows, under the registry's lock, without moving what readers can see.
template <class T>
class GrowingTable {
public:
    [[nodiscard]] uint64_t size() const { return size_; }
    T& operator[](uint64_t index) { return blocks_[index / block_size][index % block_size]; }
    void push_back(T item) {
        const uint64_t index = size_;
        if (index == block_size * blocks_.size()) throw std::length_error("too many strings");
        if (index % block_size == 0) blocks_[index / block_size] = new T[block_size];
        (*this)[index] = item;
        size_ = index + 1;
    }

private:
    static constexpr size_t block_size = 8192;
    std::array<T*, 8192> blocks_{};
    std::atomic<uint64_t> size_ = 0;
};

constinit GrowingTable<Type*> types;
constinit GrowingTable<const char*> strings;  // handle 1 is at index 0

void check_field(const keel_field& field, uint32_t shape) {
    const auto refuse = [&](const char* why) {
        throw std::invalid_argument(std::string("its field \"") + field.name + "\" " + why);
    };
    const bool is_text = field.type == KEEL_STRING || field.type == KEEL_TEXT;
    const bool is_list = (field.flags & KEEL_FIELD_LIST) != 0;
    const bool is_named = field.role == KEEL_ROLE_ENUM || field.role == KEEL_ROLE_FLAGS;
    if (field.type > KEEL_TEXT) refuse("has an unknown type");
    if (is_text && (is_list || field.role != KEEL_ROLE_PLAIN))
        refuse("is text, which cannot be a list or have a role");
    if (is_named && field.enumerators == nullptr) refuse("needs enumerators");
    if (is_list && (field.flags & (KEEL_FIELD_LABEL | KEEL_FIELD_TRACK)) != 0)
        refuse("is a list, which cannot be a label or a track");
    if ((field.flags & KEEL_FIELD_AT_END) != 0 && shape > KEEL_SHAPE_ASYNC)
        refuse("is KEEL_FIELD_AT_END, but only spans end");
    if ((field.flags & KEEL_FIELD_NAMES_WORK) != 0 &&
        (shape != KEEL_SHAPE_SPAN ||
         (field.flags & (KEEL_FIELD_LABEL | KEEL_FIELD_AT_END)) != KEEL_FIELD_LABEL))
        refuse("is KEEL_FIELD_NAMES_WORK, which needs a label that a thread span has at its begin");
}

void check_fields(const keel_schema& schema) {
    if (schema.shape > KEEL_SHAPE_DESCRIPTION) throw std::invalid_argument("its shape is unknown");
    if (schema.field_count > KEEL_MAX_FIELDS)
        throw std::invalid_argument("it has more than 128 fields");
    if (schema.field_count > 0 && (!schema.fields || schema.fields->size < least_field_size))
        throw std::invalid_argument("its fields lack size = sizeof(keel_field)");
    std::vector<std::string_view> names;
    names.reserve(schema.field_count);
    bool has_value = false;
    for (const keel_field& field : adopt_all(schema.fields, schema.field_count)) {
        if (field.name == nullptr || *field.name == '\0' ||
            std::find(names.begin(), names.end(), field.name) != names.end())
            throw std::invalid_argument("each of its fields needs a name of its own");
        names.emplace_back(field.name);
        check_field(field, schema.shape);
        has_value |= field.role == KEEL_ROLE_VALUE;
    }
    if (schema.shape == KEEL_SHAPE_COUNTER && !has_value)
        throw std::invalid_argument("a counter needs a field with KEEL_ROLE_VALUE");
}

void check_meaning(const keel_schema& schema) {
    if (schema.cases != nullptr && schema.meaning == KEEL_MEANING_UNDECLARED)
        throw std::invalid_argument("it has cases, but no meaning for the other events");
    if (schema.case_field != nullptr && keel_schema_find(&schema, schema.case_field) < 0)
        throw std::invalid_argument("its case_field is not one of its fields");
    const auto check = [&](uint64_t meaning) {
        if (!format::fits_shape(meaning, schema.shape))
            throw std::invalid_argument("its meaning needs another shape: see keel_meaning");
    };
    check(schema.meaning);
    for (const keel_enumerator* e = schema.cases; e != nullptr && e->name != nullptr; ++e)
        check(e->value);
}

}  // namespace

ForkMutex& registry_mutex() {
    static constinit ForkMutex mutex;
    return mutex;
}

uint32_t type_count() { return static_cast<uint32_t>(types.size()); }
Type& type_at(uint32_t index) { return *types[index]; }

std::string full_kind(const std::string& prefix, const char* kind) {
    return std::string_view(kind).starts_with(prefix + ".") ? kind : prefix + "." + kind;
}

void check_schema(const keel_schema& schema) {
    if (schema.size < least_schema_size)
        throw std::invalid_argument("an event's schema lacks size = sizeof(keel_schema)");
    if (schema.kind == nullptr || *schema.kind == '\0')
        throw std::invalid_argument("an event's schema has no kind");
    try {
        check_fields(schema);
        check_meaning(adopt(&schema));
        if (adopt(&schema).stack != KEEL_STACK_NEVER && schema.shape == KEEL_SHAPE_DESCRIPTION)
            throw std::invalid_argument("a description cannot have a stack");
    } catch (const std::invalid_argument& error) {
        throw std::invalid_argument(std::string("the event \"") + schema.kind +
                                    "\" is invalid: " + error.what());
    }
}

namespace {

const keel_type* add_type(const std::string& prefix, const keel_schema& schema) {
    auto type = std::make_unique<Type>();
    type->size = sizeof(keel_type);
    type->kind = full_kind(prefix, schema.kind);
    type->name = schema.name != nullptr ? schema.name : type->kind.substr(prefix.size() + 1);
    type->fields = adopt_all(schema.fields, schema.field_count);
    type->layout = format::Layout(type->fields);
    type->starts_with_code = !type->fields.empty() && type->fields[0].role == KEEL_ROLE_CODE;
    type->schema = adopt(&schema);
    type->schema.kind = type->kind.c_str();
    type->schema.name = type->name.c_str();
    type->schema.fields = type->fields.data();
    type->schema.handle = nullptr;
    if (!trace_settings().records_stacks) type->schema.stack = KEEL_STACK_NEVER;
    {
        const std::lock_guard lock(registry_mutex());
        if (types.size() == format::max_schemas) throw std::length_error("too many event schemas");
        type->index = type_count();
        choose_recorders(*type);
        check_calls_if_asked(*type);
        apply_filters(*type);
        types.push_back(type.get());
    }
    publish_registry();
    if (schema.handle != nullptr) *schema.handle = type.get();
    return type.release();
}

}  // namespace

const keel_type* declare(const std::string& prefix, const keel_schema& schema) {
    const CriticalSection section;
    const keel_type* type = nullptr;
    on_own_stack(Stack::core, [&] { type = add_type(prefix, schema); });
    return type;
}

void declare_all(const std::string& prefix, const std::vector<keel_schema>& schemas) {
    if (schemas.empty()) return;
    const CriticalSection section;
    for (const keel_schema& schema : schemas) add_type(prefix, schema);
}

keel_string intern(std::string_view text) {
    text = text.substr(0, max_string_bytes);
    if (text.empty()) return 0;
    keel_string handle = 0;
    {
        const std::lock_guard lock(registry_mutex());
        static auto& handles = *new std::unordered_map<std::string_view, keel_string>;
        if (const auto known = handles.find(text); known != handles.end()) {
            handle = known->second;
        } else {
            const std::string& copy = *new std::string(text);
            strings.push_back(copy.c_str());
            handle = handles[copy] = strings.size();
        }
    }
    publish_registry();
    return handle;
}

uint64_t string_count() { return strings.size() + 1; }

const char* string_at(keel_string handle) {
    return handle - 1 < strings.size() ? strings[handle - 1] : "";
}

}  // namespace keel::runtime
