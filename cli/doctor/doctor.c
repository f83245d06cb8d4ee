/* cudawhy doctor: is this machine, container or unpacked tree fit for CUDA? */
#include "cli/commands.h"
#include "cli/doctor/examination.h"
#include "cli/nvml_probe.h"
#include "cli/probe.h"
#include "core/facts/root.h"
#include "core/rules/calls.h"
#include "core/rules/health.h"
#include "core/rules/libraries.h"
#include "core/rules/machine.h"

#include <dirent.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_SECONDS = 3600,
    GO_ON = -1
};

static const char usage[] =
    "usage: cudawhy doctor [--json] [--timeout SECONDS]\n"
    "       cudawhy doctor [--json] --root DIR [--env NAME=VALUE]...\n\n"
    "Lists the driver, the GPUs, their health and the CUDA libraries, and says what keeps CUDA from working.\n\n"
    "  --root DIR          read an unpacked tree in place of this machine; nothing in it is run\n"
    "  --env NAME=VALUE    a variable of that tree, such as its image's LD_LIBRARY_PATH\n"
    "  --timeout SECONDS   how long the driver, and then NVML, may each take (default 20)\n"
    "  --json              one JSON object a line\n\n"
    "Exits with 0 if no error is found, 1 if one is, and 2 if it could not do the job.\n";

typedef struct {
    const char *root;
    StringList variables;
    int seconds;
    bool json;
} Options;

static int read_root(const char *path, Options *options) {
    DIR *folder = opendir(path);
    if (!folder) {
        return complain("cannot read the folder '%s': %s%s", path, strerror(errno),
                        errno == ENOTDIR ? "; unpack an image first" : "");
    }
    closedir(folder);
    /* Not resolved: /proc/PID/root leads into a container, yet reads as a link to "/". */
    options->root = path;
    return GO_ON;
}

static int read_option(Arena *arena, int letter, const char *word, Options *options) {
    switch (letter) {
    case 'r':
        return read_root(optarg, options);
    case 't':
        return read_seconds(arena, "--timeout", optarg, MOST_SECONDS, &options->seconds) ? GO_ON : EXIT_COULD_NOT;
    case 'e':
        LIST_PUSH(arena, &options->variables, optarg);
        return strchr(optarg, '=') ? GO_ON : complain("--env takes NAME=VALUE, not '%s'", optarg);
    case 'j':
        options->json = true;
        return GO_ON;
    case 'h':
        fputs(usage, stdout);
        return 0;
    case ':':
        return complain("%s needs a value", word);
    default:
        return complain("doctor has no option '%s'; see 'cudawhy doctor --help'", word);
    }
}

/* GO_ON, or the status to exit with. */
static int read_options(Arena *arena, int argc, char **argv, Options *options) {
    static const struct option known[] = {
        {"root", required_argument, NULL, 'r'},    {"env", required_argument, NULL, 'e'},
        {"timeout", required_argument, NULL, 't'}, {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},          {0}};
    for (int letter = 0, word = optind; (letter = getopt_long(argc, argv, "+:h", known, NULL)) != -1; word = optind) {
        int status = read_option(arena, letter, argv[word], options);
        if (status != GO_ON) {
            return status;
        }
    }
    if (optind < argc) {
        return complain("doctor takes no argument such as '%s'; for an unpacked tree, use --root", argv[optind]);
    }
    if (options->variables.count && !options->root) {
        return complain("--env goes with --root; for this machine, set the variable in the shell");
    }
    return GO_ON;
}

/* A tree may be for another processor than this one; its dynamic loader tells. */
static Loader *loader_for(const Host *host) {
    Loader *loader = loader_new(host->arena, host->root, host_variable(host, "LD_LIBRARY_PATH"));
    bool is_arm = root_exists(host->arena, host->root, "/lib/ld-linux-aarch64.so.1");
    bool is_x86 = root_exists(host->arena, host->root, "/lib64/ld-linux-x86-64.so.2");
    if (host->root && is_arm != is_x86) {
        loader->machine = is_arm ? EM_AARCH64 : EM_X86_64;
    }
    return loader;
}

static Health examine_health(const Host *host, const Machine *machine, int seconds) {
    Arena *arena = host->arena;
    Health health = {.log = kernel_log_read(arena, host->root)};
    /* NVML would wait for the same lock as a driver that has hung. */
    if (!host->root && machine->trial.outcome != TRIAL_HUNG) {
        health.nvml = probe_nvml(arena, seconds, false);
    }
    /* A laptop's GPU that is switched off does not answer either, but then the module does not hold it. */
    FOR_EACH (gpu, machine->bus.gpus) {
        if (gpu->holder && strcmp(gpu->holder, "nvidia") == 0 && bus_has_lost(host, gpu->address)) {
            LIST_PUSH(arena, &health.off_the_bus,
                      text_format(arena, "%.*s", (int)strcspn(gpu->address, "."), gpu->address));
        }
    }
    return health;
}

static Examination examine(Arena *arena, const Options *options) {
    Host host = options->root ? host_of_tree(arena, root_in_folder(arena, options->root)) : host_of_this_process(arena);
    LIST_APPEND(arena, &host.environment, options->variables)
    /* The trial comes first, because a driver that starts makes the device nodes that it lacks. */
    DriverTrial trial =
        options->root ? (DriverTrial){0} : probe_driver(arena, options->seconds, CONTEXTS_IF_RESTRICTED);
    Loader *loader = loader_for(&host);
    Examination examination = {.host = host, .loader = loader, .driver = machine_read(&host, loader, trial)};
    if (!other_libcudas_matter(&examination.driver)) {
        libcuda_find_others(loader, &examination.driver.libcuda);
    }
    if (!machine_lacks_gpu(&examination.driver)) {
        examination.health = examine_health(&host, &examination.driver, options->seconds);
    }
    examination.occupancies = occupancies_of(arena, &trial, &examination.health.nvml, options->seconds);
    examination.installed = installed_find(loader, NULL);
    examination.installations = installations_of(loader, &examination.installed);
    return examination;
}

static bool has_error(FindingList findings) {
    return LIST_FIND(finding, findings, (*finding)->severity == SEVERITY_ERROR);
}

static FindingList judge(Arena *arena, const Examination *examination) {
    FindingList findings = judge_machine(arena, &examination->driver);
    const char *text = getenv("CUDAWHY_EXPECT");
    Expected expected = {0};
    BadSettings complaints =
        settings_read_expected(arena, text ? text : host_variable(&examination->host, "CUDAWHY_EXPECT"), &expected);
    FOR_EACH (complaint, complaints) {
        findings_add(&findings, rule_bad_setting(arena, complaint));
    }
    Process process = likely_process(examination, expected);
    /* A libcuda that has to go says nothing of the driver's real level. */
    process.machine = has_error(findings) ? NULL : &examination->driver;
    FindingList of_libraries = judge_libraries(arena, &process);
    if (fixes_need_installed_copies(of_libraries)) {
        process_look_around(examination->loader, &process,
                            constraints_of(process.gpus, driver_cuda_level(&examination->driver)));
        of_libraries = judge_libraries(arena, &process);
    }
    /* A failed GPU is the root of whatever else the driver does wrong. */
    FindingList all = judge_health(arena, &examination->health, examination->driver.trial.outcome == TRIAL_STARTED);
    LIST_APPEND(arena, &all, findings)
    LIST_APPEND(arena, &all, of_libraries)
    FindingList of_compilers = judge_compilers(examination);
    LIST_APPEND(arena, &all, of_compilers)
    FindingList of_frameworks = judge_frameworks(examination);
    LIST_APPEND(arena, &all, of_frameworks)
    return all;
}

int command_doctor(Arena *arena, int argc, char **argv) {
    Options options = {.seconds = PROBE_SECONDS};
    int status = read_options(arena, argc, argv, &options);
    if (status != GO_ON) {
        return status;
    }
    Examination examination = examine(arena, &options);
    FindingList findings = judge(arena, &examination);
    (options.json ? print_inventory_as_json : print_inventory)(&examination);
    status = print_findings(findings, options.json);
    const DriverTrial *trial = &examination.driver.trial;
    if (status == EXIT_NOTHING_FOUND && trial->outcome == TRIAL_NOT_MADE && !options.root) {
        return complain("the driver was not tried: %s", trial->detail);
    }
    if (!findings.count && !options.json) {
        puts(options.root ? "\nNothing wrong found in these files." : "\nNothing wrong found.");
    }
    return status;
}
