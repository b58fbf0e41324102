/* Takes the steps that its arguments name, in order:
 *   hsa, hip=LIBRARY   start that runtime, and print its name and the PCI bus of each of its GPUs
 *   NAME=VALUE         set a variable
 *   use=NODE           record an event on that agent
 *   fork               go on in a child */
#include <dlfcn.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <keel/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static hsa_status_t print_bus(hsa_agent_t agent, void* unused) {
    (void)unused;
    hsa_device_type_t type;
    uint32_t location = 0;
    hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type);
    hsa_agent_get_info(agent, (hsa_agent_info_t)HSA_AMD_AGENT_INFO_BDFID, &location);
    if (type == HSA_DEVICE_TYPE_GPU) printf(" %x", location >> 8);
    return HSA_STATUS_SUCCESS;
}

static void start_hsa(void) {
    printf("hsa");
    if (hsa_init() == HSA_STATUS_SUCCESS) hsa_iterate_agents(print_bus, NULL);
    printf("\n");
}

static void start_hip(const char* library) {
    void* hip = dlopen(library, RTLD_LAZY);
    if (hip == NULL) exit(1);
    int (*device_count)(int*) = dlsym(hip, "hipGetDeviceCount");
    int (*pci_address)(char*, int, int) = dlsym(hip, "hipDeviceGetPCIBusId");
    int count = 0;
    device_count(&count);
    printf("hip");
    for (int device = 0; device < count; ++device) {
        char address[32] = "";
        pci_address(address, sizeof address, device);
        printf(" %lx", strtol(strchr(address, ':') + 1, NULL, 16));
    }
    printf("\n");
}

static void use(uint64_t node) {
    static const keel_type* type;
    static const keel_field fields[] = {KEEL_FIELD("agent", KEEL_U64, .role = KEEL_ROLE_AGENT)};
    static const keel_schema events[] = {
        KEEL_SCHEMA("use", KEEL_SHAPE_INSTANT, KEEL_FIELDS(fields), .handle = &type)};
    static const keel_plugin plugin = {KEEL_PLUGIN_HEAD, .name = "steps", KEEL_EVENTS(events)};
    if (type == NULL) {
        const keel_host* (*attach)(const keel_plugin*) = dlsym(RTLD_DEFAULT, "keel_attach");
        if (attach == NULL || attach(&plugin) == NULL) exit(1);
    }
    keel_instant(type, &(keel_value){.u64 = node});
}

int main(int count, char** steps) {
    for (int i = 1; i < count; ++i) {
        int status = 0;
        if (strcmp(steps[i], "hsa") == 0)
            start_hsa();
        else if (strncmp(steps[i], "hip=", 4) == 0)
            start_hip(steps[i] + 4);
        else if (strncmp(steps[i], "use=", 4) == 0)
            use(strtoull(steps[i] + 4, NULL, 10));
        else if (strcmp(steps[i], "fork") != 0)
            putenv(steps[i]);
        else if (fork() != 0)
            return wait(&status) < 0 || status != 0;
        fflush(stdout);
    }
    return 0;
}
