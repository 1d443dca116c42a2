#!/usr/bin/env bats
# A long-lived parent.
load helpers

@test "200 rounds of spawn and disconnect leave the daemons' memory and descriptors flat" {
    export LIMIT=600
    round=("spawn=1,pmix init meet-parent disconnect finalize" meet-child disconnect)
    in_job -w n1,n2 --ntasks-per-node=2
    start job srun -N1 -n1 -w n1 pmix init loop=20 "${round[@]}" end say=warm wait=go \
        loop=180 "${round[@]}" end say=done wait=end finalize
    one_step() { (($(as alice squeue -hs | wc -l) == 1)); }
    await job warm
    eventually one_step
    declare -A memory open
    for id in "$(daemon n1 node)" "$(daemon login coordinator)"; do
        memory[$id]=$(resident "$id") open[$id]=$(descriptors "$id")
    done
    touch go
    await job "done"
    eventually one_step
    for id in "${!memory[@]}"; do
        echo "process $id had ${memory[$id]} kB and ${open[$id]} descriptors"
        echo "and now has $(resident "$id") kB and $(descriptors "$id")"
        (($(resident "$id") <= memory[$id] + 1024 && $(descriptors "$id") <= open[$id] + 4))
    done
    touch end
    finish job
    exits 0
}
