#include "cli/commands.h"

#include <errno.h>
#include <stdio.h>

typedef struct {
    const char *name;
    const char *help;
    int (*run)(Arena *arena, int argc, char **argv);
} Command;

static const Command commands[] = {
#define X(name, help) {#name, help, command_##name},
    COMMANDS(X)
#undef X
        {0}};

static void print_usage(FILE *stream) {
    fputs("cudawhy says why a CUDA program fails, and what to do.\n\nusage: cudawhy COMMAND [ARGUMENTS]\n\n", stream);
    for (const Command *command = commands; command->name; command++) {
        fprintf(stream, "  %-10s %s\n", command->name, command->help);
    }
    fputs("\n'cudawhy COMMAND --help' gives its options; 'cudawhy --version' gives the release.\n", stream);
}

static int run_command(Arena *arena, int argc, char **argv) {
    const char *name = text_lower(arena, argv[0]);
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_usage(stdout);
        return 0;
    }
    if (strcmp(name, "--version") == 0) {
        puts("cudawhy " CUDAWHY_VERSION);
        return 0;
    }
    StringList names = {0};
    for (const Command *command = commands; command->name; command++) {
        if (strcmp(name, command->name) == 0) {
            return command->run(arena, argc, argv);
        }
        LIST_PUSH(arena, &names, command->name);
    }
    return complain("'%s' is not a command; use %s", argv[0], text_series(arena, names, "or"));
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_COULD_NOT;
    }
    SCOPED_ARENA(arena);
    int status = run_command(&arena, argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        return complain("cannot write the output: %s", strerror(errno));
    }
    return status;
}
