"""The attributes of PBS's objects, in the order in which they are listed, and its own resources."""

from __future__ import annotations

from engine.model.manage import Kind


def _typed(text: str) -> dict[str, str]:
    """Each word is `name:type`; without a type it is a `long`."""
    return {name: kind or "long" for name, _, kind in (w.partition(":") for w in text.split())}


# A `resources` or `resource_limits` attribute is named with a resource: `resources_max.mem`.
_RUN_LIMITS = """
    max_user_run max_group_run max_run:limits max_run_res:resource_limits max_run_soft:limits
    max_run_res_soft:resource_limits max_user_res:resources max_group_res:resources
    max_user_run_soft max_group_run_soft max_user_res_soft:resources max_group_res_soft:resources
"""
_QUEUE_LIMITS = "max_running max_queued:limits max_queued_res:resource_limits"
_THRESHOLDS = "queued_jobs_threshold:limits queued_jobs_threshold_res:resource_limits"

ATTRIBUTES: dict[Kind, dict[str, str]] = {
    "server": _typed(f"""
        server_state:read_only server_host:read_only scheduling:boolean {_QUEUE_LIMITS}
        {_RUN_LIMITS} pnames:string_array total_jobs:read_only state_count:read_only
        acl_host_enable:boolean acl_hosts:string_array acl_host_moms_enable:boolean
        acl_resv_host_enable:boolean acl_resv_hosts:string_array acl_resv_group_enable:boolean
        acl_resv_groups:string_array acl_user_enable:boolean acl_users:string_array
        acl_resv_user_enable:boolean acl_resv_users:string_array acl_roots:string_array
        managers:string_array operators:string_array default_queue:string log_events mailer:string
        mail_from:string query_other_jobs:boolean resources_available:resources
        resources_default:resources default_chunk:resources resources_max:resources
        resources_assigned:read_only scheduler_iteration comment:string default_node:string
        node_pack:boolean flatuid:boolean resv_enable:boolean node_fail_requeue max_array_size
        resend_term_delay node_group_enable:boolean node_group_key:string_array
        default_qdel_arguments:string default_qsub_arguments:string rpp_retry rpp_highwater
        pbs_license_info:string pbs_license_min pbs_license_max pbs_license_linger_time
        license_count:read_only pbs_version:read_only job_sort_formula:string
        eligible_time_enable:boolean reserve_retry_time reserve_retry_init
        job_history_enable:boolean job_history_duration:time max_concurrent_provision
        resv_post_processing_time:time backfill_depth clear_topjob_estimates_enable:boolean
        job_requeue_timeout:time python_restart_max_hooks python_restart_max_objects
        python_restart_min_interval:time {_THRESHOLDS} jobscript_max_size:size
        restrict_res_to_release_on_suspend:string_array power_provisioning:read_only
        show_hidden_attribs:boolean sync_mom_hookfiles_timeout rpp_max_pkt_check
        max_job_sequence_id
    """),
    "queue": _typed(f"""
        queue_type:queue_type Priority max_queuable total_jobs:read_only state_count:read_only
        {_QUEUE_LIMITS} acl_host_enable:boolean acl_hosts:string_array acl_user_enable:boolean
        acl_users:string_array from_route_only:boolean resources_max:resources
        resources_min:resources resources_default:resources max_array_size comment:string
        acl_group_enable:boolean acl_groups:string_array checkpoint_min default_chunk:resources
        resources_available:resources resources_assigned:read_only kill_delay {_RUN_LIMITS}
        hasnodes:read_only node_group_key:string_array backfill_depth
        route_destinations:string_array alt_router:boolean route_held_jobs:boolean
        route_waiting_jobs:boolean route_retry_time route_lifetime enabled:boolean started:boolean
        {_THRESHOLDS} partition:string
    """),
    "node": _typed("""
        Mom:string Port pbs_version:read_only ntype:read_only state:node_state pcpus:read_only
        Priority jobs:read_only max_running max_user_run max_group_run no_tasks:boolean
        pnames:string_array resv:read_only resources_available:resources
        resources_assigned:read_only queue:string comment:string resv_enable:boolean
        no_multinode_jobs:boolean sharing:read_only provision_enable:boolean current_aoe:string
        in_multivnode_host license:read_only vnode_pool power_provisioning:boolean
        current_eoe:string partition:string poweroff_eligible:boolean
        last_state_change_time:read_only last_used_time:read_only
    """),
    "resource": _typed("type:resource_type flag:resource_flag"),
}
SPELLING = {kind: {name.lower(): name for name in names} for kind, names in ATTRIBUTES.items()}

RESOURCE_TYPES = _typed("""
    cput:time mem:size walltime:time soft_walltime:time min_walltime:time max_walltime:time ncpus
    naccelerators select:string place:string nodes:string nodect arch:string nchunk
    vntype:string_array mpiprocs ompthreads cpupercent energy:float file:size pmem:size vmem:size
    pvmem:size nice pcput:time host:string vnode:string software:string site:string
    aoe:string_array eoe:string_array preempt_targets:string_array accelerator:boolean
    accelerator_model:string accelerator_memory:size hbmem:size
""")
RESOURCE_FLAGS = {
    name: flag
    for flag, names in {
        "hqnm": "mem ncpus naccelerators vmem accelerator_memory hbmem",
        "hm": "arch accelerator accelerator_model",
        "hq": "mpiprocs",
        "h": "nchunk vntype ompthreads host vnode aoe eoe",
        "q": "nodect",
        "m": "cput walltime place file pmem pvmem nice pcput site",
    }.items()
    for name in names.split()
}

# How the engine always behaves, in PBS's words.
CONSTANTS: dict[Kind, dict[str, str]] = {
    "server": {
        "query_other_jobs": "True",
        "resources_default.ncpus": "1",
        "default_chunk.ncpus": "1",
        "resv_enable": "True",
    },
    "queue": {},
    "node": {"resv_enable": "True"},
    "resource": {},
}
ENFORCED = {
    "server": "scheduling managers default_queue log_events comment resources_available "
    "resources_default.walltime resources_max.walltime",
    "queue": "queue_type enabled started acl_user_enable acl_users acl_group_enable acl_groups "
    "comment resources_default.walltime resources_max.walltime",
    "node": "Mom state queue comment resources_available",
    "resource": "type flag",
}


def is_enforced(kind: Kind, attribute: str, value: str) -> bool:
    """The others are only stored, for hooks to read and for `print`."""
    names = ENFORCED[kind].split()
    return (
        attribute in names
        or attribute.partition(".")[0] in names
        or CONSTANTS[kind].get(attribute) == value
    )


def spelled(kind: Kind, attribute: str) -> str | None:
    """An attribute in any letter case, as PBS spells it; None if there is no such attribute."""
    name, dot, resource = attribute.partition(".")
    known = SPELLING[kind].get(name.lower())
    return known and known + dot + resource
