#include "shim/record/held_texts.h"

void held_texts_put(size_t slot, const char *text, uint64_t progress) {
    ProcessRecord *record = record_memory(true);
    if (record) {
        HeldSlot *held = RECORD_SLOT(record->held, slot, 0);
        *stpncpy(held->text, text, strnlen(text, sizeof held->text - 1)) = '\0';
        held->progress = progress;
        record_publish_slot(&held->key, KEY_BEING_WRITTEN + 1);
    }
}

void held_texts_clear(size_t slot) {
    ProcessRecord *record = record_memory(false);
    if (record) {
        RELAXED_STORE(RECORD_SLOT(record->held, slot, 0)->key, 0);
    }
}
