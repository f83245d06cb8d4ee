/* What lies at and around the address that an Xid gives. */
#pragma once

#include "core/formats/xid_line.h"
#include "core/rules/bad_address.h"
#include "shim/process/diagnosis.h"

/* The diagnosis owns it. */
const AddressFacts *address_facts(Diagnosis *diagnosis, const Xid *xid);

Neighbour neighbour_of(Diagnosis *diagnosis, AllocationSlot slot);
