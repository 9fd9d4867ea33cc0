# Times a command, and prints its seconds by the clock and on the CPU, with those of its children.
#
# Arguments: the command, a file for its input or nothing, for how many seconds to run it again and again, whether to
# discard its output, and then one of
#   alone
#   watched                  also print how many of its threads could run, on average
#   together FILE SIDE COUNT ALIKE
#                            begin when all sides are ready, and run on until all are done. If those further runs
#                            are like the first, they count too, so that every side has seen the same stretch of time
my ($command, $input, $least_seconds, $discards, $mode, $meeting, $side, $sides, $are_alike) = @ARGV;
delete $ENV{PERL_BADLANG};

sub now {
    my $time = "\0" x 16;
    syscall $clock_gettime, $_[0], $time;
    my ($seconds, $nanoseconds) = unpack "l!l!", $time;
    return $seconds + $nanoseconds / 1e9;
}
my ($MONOTONIC, $OWN_CPU_TIME) = (1, 2);

sub pause { select undef, undef, undef, $_[0] }

sub become_the_command {
    exec $command;    # without a shell, unless the command needs one
    exec "/bin/sh", "-c", $command;
    exit 127;
}

# The state of each thread of our process group, by its place in /proc.
sub thread_states {
    my ($group, %states) = getpgrp;
    opendir my $all, "/proc";
    for my $id (grep { /^\d+$/ && $_ != $$ && $_ != $group && getpgrp($_) == $group } readdir $all) {
        opendir my $threads, "/proc/$id/task" or next;
        for my $thread (grep /^\d/, readdir $threads) {
            open my $stat, "<", "/proc/$id/task/$thread/stat" or next;
            ($states{"$id/$thread"}) = <$stat> =~ /.*\) (\S)/;
        }
    }
    return %states;
}

sub living { my %states = @_; join " ", sort grep { $states{$_} ne "Z" } keys %states }

# In nanoseconds. It is 0 for a thread that has ended, and on a kernel that does not tell.
sub cpu_time_of {
    my ($id, $thread) = split "/", $_[0];
    open my $file, "<", "/proc/$id/task/$thread/schedstat" or return 0;
    return <$file> + 0;
}

# On a busy machine a shell or a runtime's helper thread queues for long, though it has little to do.
# So each thread counts by its CPU time, as a share of the busiest one's.
sub weighed_count {
    my @cpu_times = sort { $b <=> $a } @_;
    my $count = 0;
    $count += $cpu_times[0] ? $_ / $cpu_times[0] : 1 for @cpu_times;
    return $count;
}

# How many threads run or could, again and again. On a busy machine, the clock cannot tell that from waiting.
sub watch {
    my ($child, @looks, %cpu_times) = @_;
    while (1) {
        my ($before, %states) = (living(thread_states()), thread_states());
        return map { weighed_count(@cpu_times{@$_}) } @looks unless living(%states) =~ /\b$child\//;
        # A look takes time. If a thread began or ended meanwhile, the one that ran may have been missed.
        push @looks, [grep { $states{$_} eq "R" } keys %states] if $before eq living(thread_states());
        $cpu_times{$_} = cpu_time_of($_) || $cpu_times{$_} for keys %states;
        pause(0.002);
    }
}

my ($clock, $cpu, $counted, @samples) = (0, 0, 0);
my $WITHOUT_WAITING = 1;

sub announce { open my $file, ">", "$meeting-$_[0]-$side" }

sub all_are { !grep { !-e "$meeting-$_[0]-$_" && !-e "$meeting-ended-$_" } 0 .. $sides - 1 }

# Returns its exit status. A further run only keeps the CPU shared, and is cut short once all sides are done.
sub run_once {
    my ($is_further) = @_;
    pipe my $in, my $out;
    my $child = fork // die "fork: $!\n";
    if (!$child) {
        setpgrp if $is_further;
        open STDIN, "<", $input or die "$input: $!\n" if length $input;
        open STDOUT, ">", "/dev/null" if $discards || $is_further;
        open STDERR, ">", "/dev/null" if $is_further;
        # The fork is ours, so the child starts the clocks.
        syswrite $out, pack "dd", now($OWN_CPU_TIME), now($MONOTONIC);
        become_the_command();
    }
    push @samples, watch($child) if $mode eq "watched";
    my ($status, $usage) = ("\0" x 4, "\0" x 256);
    until (syscall $wait4, $child + 0, $status, $is_further ? $WITHOUT_WAITING : 0, $usage) {
        return kill("TERM", -$child, $child) if all_are("done");
        pause(0.004);
    }
    my $ended = now($MONOTONIC);
    $status = unpack "i", $status;
    return $status & 127 ? 128 + ($status & 127) : $status >> 8 if $status;
    return 0 if $is_further && !$are_alike;
    sysread $in, my $start, 16;
    my ($cpu_before, $began) = unpack "dd", $start;
    my @times = unpack "l!4", $usage;
    $counted++;
    $clock += $ended - $began;
    $cpu += $times[0] + $times[2] + ($times[1] + $times[3]) / 1e6 - $cpu_before;
    return 0;
}

if ($mode eq "together") {
    announce("ready");
    pause(0.001) until all_are("ready");
}
do {
    my $status = run_once(0);
    exit $status if $status;
} while ($clock < $least_seconds);
if ($mode eq "together") {
    announce("done");
    run_once(1) until all_are("done");    # a side that ran alone at the end would have the caches to itself
}
my $runnable = 0;
$runnable += $_ / @samples for @samples;
printf "\nspectrebench_times: %.9f %.6f %s\n", $clock / $counted, $cpu / $counted, @samples ? $runnable : 1;
