/* For the Python package. A notebook's process outlives its failures, so the end of a cell stands in for its own. */
#include "shim/deliver/claims.h"
#include "shim/deliver/deliver.h"
#include "shim/deliver/said.h"
#include "shim/gather/opens.h"
#include "shim/hooks/exits.h"
#include "shim/hooks/start.h"
#include "shim/process/thread.h"
#include "shim/record/repeats.h"

static void copy_new_findings(Diagnosis *diagnosis, void *copy) {
    *(char **)copy = strdup(said_take_new_texts(diagnosis->arena));
}

/* Returns the findings since the last cell, or NULL. The caller frees them. */
EXPORTED char *cudawhy_shim_cell_ends(int has_failed, int is_about_the_gpu);
char *cudawhy_shim_cell_ends(int has_failed, int is_about_the_gpu) {
    char *findings = NULL;
    if (!shim_started()) {
        return NULL;
    }
    if (is_about_the_gpu) {
        exits_explain_outcome(true);
    }
    deliver_end_of_cell(is_about_the_gpu);
    /* Running the cell again erases its output, so the same failure must be explained again. */
    if (has_failed) {
        claims_forget();
        repeats_forget();
        open_forget_failures();
    }
    diagnosis_run(copy_new_findings, (void *)&findings);
    return findings;
}
