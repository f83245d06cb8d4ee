/* The inventory as one record, for programs. */
#include "cli/commands.h"
#include "cli/doctor/examination.h"
#include "core/rules/health.h"
#include "core/rules/machine.h"

static void put_host(Json *json, const Host *host, HostPlatform platform) {
    static const char *const containers[] = {NULL, "docker", "podman", "kubernetes", "apptainer", "other"};
    json_open(json, "host", '{');
    json_put_string(json, "root", host->root ? host->root->folder : NULL);
    json_put_string(json, "container", containers[platform.container]);
    json_put_boolean(json, "slurm", platform.slurm);
    json_put_boolean(json, "wsl", platform.wsl);
    json_put_boolean(json, "jetson", platform.jetson);
    json_put_string(json, "system", platform.system);
    json_put_string(json, "kernel", platform.kernel);
    json_close(json, '}');
}

static void put_libcuda(Json *json, const Libcuda *copy, bool picked) {
    json_open(json, NULL, '{');
    json_put_string(json, "path", copy->path);
    json_put_string(json, "version", copy->version);
    json_put_boolean(json, "stub", copy->is_stub);
    json_put_boolean(json, "compat", copy->is_compat);
    json_put_boolean(json, "picked", picked);
    json_close(json, '}');
}

static void put_driver(Json *json, const Machine *facts) {
    static const char *const outcomes[] = {"not-tried", "not-loaded", "failed", "hung", "crashed", "started"};
    json_open(json, "driver", '{');
    json_put_string(json, "module", facts->module.version);
    json_put_string(json, "flavour", facts->module.flavour);
    json_put_version(json, "cuda", driver_cuda_level(facts));
    json_put_string(json, "outcome", outcomes[facts->trial.outcome]);
    json_put_integer(json, "result", facts->trial.result);
    json_close(json, '}');
    json_open(json, "libcuda", '[');
    if (facts->libcuda.used.path) {
        put_libcuda(json, &facts->libcuda.used, true);
    }
    FOR_EACH (copy, facts->libcuda.others) {
        put_libcuda(json, copy, false);
    }
    json_close(json, ']');
}

static void put_occupancy(Json *json, const Occupancy *occupancy) {
    if (occupancy->is_known) {
        json_put_unsigned(json, "free_memory", occupancy->free);
    }
    if (!occupancy->knows_users) {
        return;
    }
    json_open(json, "holders", '[');
    FOR_EACH (user, occupancy->users) {
        json_open(json, NULL, '{');
        json_put_unsigned(json, "pid", user->pid);
        json_put_string(json, "name", user->name);
        json_put_unsigned(json, "memory", user->size);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_gpus(Json *json, const Machine *facts, Occupancies occupancies) {
    json_open(json, "gpus", '[');
    FOR_EACH (device, facts->trial.devices) {
        json_open(json, NULL, '{');
        json_put_string(json, "name", device->gpu.name);
        json_put_integer(json, "sm", device->gpu.sm);
        json_put_unsigned(json, "memory", device->memory);
        json_put_string(json, "uuid", device->uuid);
        json_put_integer(json, "compute_mode", device->compute_mode);
        put_occupancy(json, &occupancies.items[device - facts->trial.devices.items]);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "pci", '[');
    FOR_EACH (gpu, facts->bus.gpus) {
        json_open(json, NULL, '{');
        json_put_string(json, "address", gpu->address);
        json_put_string(json, "id", text_format(json->text.arena, "10de:%04x", gpu->id));
        json_put_string(json, "module", gpu->holder);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_gpu_health(Json *json, const GpuHealth *gpu) {
    json_open(json, NULL, '{');
    json_put_string(json, "address", *gpu->bus ? text_format(json->text.arena, "%s.0", gpu->bus) : NULL);
    json_put_boolean(json, "lost", gpu->is_lost);
    json_put_boolean(json, "needs_reset", gpu->needs_reset);
    if (gpu->has_ecc) {
        json_put_unsigned(json, "uncorrected_errors", gpu->uncorrected_errors);
    }
    if (gpu->remaps_rows) {
        json_put_boolean(json, "remap_pending", gpu->remap_is_pending);
        json_put_boolean(json, "remap_failed", gpu->remap_has_failed);
    }
    if (gpu->retires_pages) {
        json_put_boolean(json, "retirement_pending", gpu->retirement_is_pending);
    }
    json_close(json, '}');
}

static void put_health(Json *json, const Health *health) {
    static const char *const outcomes[] = {"not-tried", "not-loaded", "failed", "hung", "read"};
    Arena *arena = json->text.arena;
    json_open(json, "health", '{');
    json_put_string(json, "nvml", outcomes[health->nvml.outcome]);
    json_open(json, "gpus", '[');
    FOR_EACH (gpu, health->nvml.gpus) {
        put_gpu_health(json, gpu);
    }
    json_close(json, ']');
    json_put_boolean(json, "kernel_log_read", !health->log.error);
    json_open(json, "xids", '[');
    XidList xids = recent_xids(arena, &health->log);
    FOR_EACH (xid, xids) {
        json_open(json, NULL, '{');
        json_put_integer(json, "xid", xid->number);
        json_put_string(json, "address", text_format(arena, "%s.0", xid->bus));
        json_put_unsigned(json, "seconds_ago", xid->age_milliseconds / 1000);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void put_installation(Json *json, const Installation *installation) {
    json_open(json, NULL, '{');
    json_put_string(json, "name", family_name(installation->family));
    json_put_version(json, "version", installation->version);
    json_put_string(json, "path", installation->place);
    json_put_boolean(json, "picked", installation->picked.count > 0);
    json_put_string(json, "header", installation->header);
    json_put_version(json, "header_version", installation->header_version);
    json_open(json, "libraries", '[');
    FOR_EACH (library, installation->libraries) {
        json_open(json, NULL, '{');
        json_put_string(json, "path", (*library)->path);
        json_put_version(json, "version", (*library)->version);
        json_put_boolean(json, "picked", strings_contain(installation->picked, (*library)->soname));
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

void print_inventory_as_json(const Examination *examination) {
    Json json = {.text.arena = examination->host.arena};
    json_begin_record(&json, "inventory");
    json_put_string(&json, "cudawhy", CUDAWHY_VERSION);
    put_host(&json, &examination->host, examination->driver.platform);
    put_driver(&json, &examination->driver);
    put_gpus(&json, &examination->driver, examination->occupancies);
    if (!machine_lacks_gpu(&examination->driver)) {
        put_health(&json, &examination->health);
    }
    json_open(&json, "installations", '[');
    FOR_EACH (installation, examination->installations) {
        put_installation(&json, installation);
    }
    json_close(&json, ']');
    json_put_boolean(&json, "search_complete", !examination->installed.out_of_time);
    json_put_strings(&json, "settings", relevant_settings(&examination->host));
    print_json_record(&json);
}
