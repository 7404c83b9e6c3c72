HEAD = """\
configuration_data PSE_PARTITIONS main
configuration_data PSE_LOADSERVERS n1
configuration_data PSE_SERVICEPORT 6666
main PSE_MEMBERS n1 n2
"""

# The values of the manual's tables 16-1 and 16-4.
MANUAL = """\
configuration_data PSE_PARTITIONS compute FAST1 FAST2
configuration_data PSE_DEFAULT_PARTITION compute
configuration_data PSE_LOADSERVERS mach1 mach2
configuration_data PSE_UPDATE_PERIOD 60
configuration_data PSE_WHICH_LOADAVG 5
configuration_data PSE_SERVICE 6666
configuration_data PSE_USERS !user1
configuration_data PSE_GROUPS users
configuration_data PSE_FILESYSTEM system1:/PSE /usr/pse
configuration_data PSE_SCHED_POLICY sched_other
FAST1 PSE_MEMBERS mach1 mach2
FAST1 PSE_SCHED_POLICY sched_rr
FAST2 PSE_MEMBERS machine3 machine4
compute PSE_MEMBERS FAST1 FAST2
compute PSE_GROUPS users
compute PSE_USERS !field
"""
