#include "families.h"

#include "common/try.h"

#define INTEL(model)                                                                               \
    {                                                                                              \
        "GenuineIntel", 6, model, model                                                            \
    }
#define AMD(family, first, last)                                                                   \
    {                                                                                              \
        "AuthenticAMD", family, first, last                                                        \
    }
#define CPUS(name, ...) static const struct cpu_range name[] = {__VA_ARGS__, {0}}

CPUS(alder_and_raptor_lake, INTEL(0x97), INTEL(0x9a), INTEL(0xb7), INTEL(0xba), INTEL(0xbe),
     INTEL(0xbf));
CPUS(sapphire_and_emerald_rapids, INTEL(0x8f), INTEL(0xcf));
/* Granite Rapids, Sierra Forest and Grand Ridge. */
CPUS(with_sub_channels, INTEL(0xad), INTEL(0xae), INTEL(0xaf), INTEL(0xb6));
CPUS(zen_2_and_3, AMD(0x17, 0x30, 0xff), AMD(0x19, 0x00, 0x0f), AMD(0x19, 0x20, 0x5f));
CPUS(zen_4, AMD(0x19, 0x10, 0x1f), AMD(0x19, 0x60, 0xaf));

const struct family families[] = {
    {
        .how = "Intel client, 32-bit counters",
        .pmu = "uncore_imc",
        .event = "data_reads",
        .parts = {[READS] = {"event=1"}, [WRITES] = {"event=2"}},
        .width = 32,
    },
    {
        .how = "Intel client, free-running counters",
        .pmu = "uncore_imc_free_running",
        .event = "data_read",
        .parts = {[READS] = {"data_read"}, [WRITES] = {"data_write"}},
    },
    {
        .how = "Intel server, CAS commands of both sub-channels",
        .pmu = "uncore_imc",
        .event = "cas_count_read_sch0",
        .parts = {[READS] = {"cas_count_read_sch0", "cas_count_read_sch1"},
                  [WRITES] = {"cas_count_write_sch0", "cas_count_write_sch1"}},
    },
    /* Where a kernel names only cas_count_read on these, that is one sub-channel of two. */
    {
        .how = "Intel server, CAS commands of both sub-channels",
        .pmu = "uncore_imc",
        .cpus = with_sub_channels,
        .parts = {[READS] = {"event=0x05,umask=0xcf", "event=0x06,umask=0xcf"},
                  [WRITES] = {"event=0x05,umask=0xf0", "event=0x06,umask=0xf0"}},
    },
    {
        .how = "Intel server, CAS commands",
        .pmu = "uncore_imc",
        .event = "cas_count_read",
        .parts = {[READS] = {"cas_count_read"}, [WRITES] = {"cas_count_write"}},
    },
    /* Linux 6.1 has these PMUs, but names none of their events. */
    {
        .how = "Intel server, CAS commands",
        .pmu = "uncore_imc",
        .cpus = sapphire_and_emerald_rapids,
        .parts = {[READS] = {"event=0x05,umask=0xcf"}, [WRITES] = {"event=0x05,umask=0xf0"}},
    },
    {
        .how = "Intel server, free-running counters",
        .pmu = "uncore_imc_free_running",
        .event = "read",
        .parts = {[READS] = {"read"}, [WRITES] = {"write"}},
    },
    /* Not on later CPUs, where a CAS command may move half a line. */
    {
        .how = "Intel client, CAS commands",
        .pmu = "uncore_imc",
        .cpus = alder_and_raptor_lake,
        .parts = {[READS] = {"event=0x22"}, [WRITES] = {"event=0x23"}},
    },
    {
        .how = "AMD memory controllers, CAS commands",
        .pmu = "amd_umc",
        .parts = {[READS] = {"event=0x0a,rdwrmask=1"}, [WRITES] = {"event=0x0a,rdwrmask=2"}},
    },
    {
        .how = "AMD data fabric, processors' traffic only; the channels take turns",
        .pmu = "amd_df",
        .cpus = zen_4,
        .parts =
            {[READS] = {"umask=0x7fe", "umask=0xbfe"}, [WRITES] = {"umask=0x7ff", "umask=0xbff"}},
        .channels = {12, 0x1f, 0x40},
    },
    {
        .how = "AMD data fabric; the channels take turns",
        .pmu = "amd_df",
        .cpus = zen_2_and_3,
        .parts = {[UNSPLIT] = {"umask=0x38"}},
        .channels = {8, 0x07, 0x40},
    },
    {
        .how = "Yitian 710 memory controllers",
        .pmu = "ali_drw",
        .event = "hif_rd",
        .parts = {[READS] = {"hif_rd"}, [WRITES] = {"hif_wr", "hif_rmw"}},
        .takes_no_groups = true,
    },
    {
        .how = "Kunpeng memory controllers",
        .pmu = "hisi_sccl*_ddrc*",
        .event = "flux_rd",
        .parts = {[READS] = {"flux_rd"}, [WRITES] = {"flux_wr"}},
        .bytes = {32, 32},
    },
    {
        .how = "NVIDIA Grace, the fabric's traffic with the CPU's memory",
        .pmu = "nvidia_scf_pmu",
        .event = "cmem_rd_data",
        .parts = {[READS] = {"cmem_rd_data"}, [WRITES] = {"cmem_wr_total_bytes"}},
        .bytes = {32, 1},
    },
    /* The mesh of Graviton, Altra and others, whose home nodes ask the memory controllers. */
    {
        .how = "Arm CMN, requests to the memory controllers less retries",
        .pmu = "arm_cmn",
        .event = "hnf_mc_reqs",
        .parts = {[UNSPLIT] = {"hnf_mc_reqs"}},
        .repeats = "hnf_mc_retries",
    },
    {
        .how = "Arm CMN, requests to the local memory controllers less retries",
        .pmu = "arm_cmn",
        .event = "hns_mc_reqs_local_all",
        .parts = {[UNSPLIT] = {"hns_mc_reqs_local_all"}},
        .repeats = "hns_mc_retries_local_all",
    },
    {
        .how = "Intel client, through perfrig's kernel module",
        .pmu = "perfrig_imc",
        .event = "data_reads",
        .parts = {[READS] = {"data_reads"}, [WRITES] = {"data_writes"}},
        .is_module = true,
    },
};

const size_t family_count = ARRAY_LENGTH(families);
