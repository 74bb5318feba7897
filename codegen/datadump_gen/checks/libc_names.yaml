# Names of the C library, as in glibc 2.36.

# Global names that a C++ namespace cannot share. Generated code itself sees these, or nearly every program does.
always: a64l abort abs aligned_alloc arc4random arc4random_buf arc4random_uniform asctime asctime_r asprintf
  at_quick_exit atexit atof atoi atol atoll basename bcmp bcopy blkcnt64_t blkcnt_t blksize_t bsearch btowc bzero
  caddr_t calloc canonicalize_file_name clearenv clearerr clearerr_unlocked clock clock_adjtime clock_getcpuclockid
  clock_getres clock_gettime clock_nanosleep clock_settime clock_t clockid_t clone comparison_fn_t
  cookie_close_function_t cookie_io_functions_t cookie_read_function_t cookie_seek_function_t cookie_write_function_t
  cpu_set_t ctermid ctime ctime_r cuserid daddr_t daylight dev_t difftime div div_t dprintf drand48 drand48_data
  drand48_r duplocale dysize ecvt ecvt_r erand48 erand48_r error_t exit explicit_bzero fclose fcloseall fcvt fcvt_r
  fd_mask fd_set fdopen feof feof_unlocked ferror ferror_unlocked fflush fflush_unlocked ffs ffsl ffsll fgetc
  fgetc_unlocked fgetpos fgetpos64 fgets fgets_unlocked fgetwc fgetwc_unlocked fgetws fgetws_unlocked fileno
  fileno_unlocked flockfile fmemopen fopen fopen64 fopencookie fpos64_t fpos_t fprintf fputc fputc_unlocked fputs
  fputs_unlocked fputwc fputwc_unlocked fputws fputws_unlocked fread fread_unlocked free freelocale freopen freopen64
  fsblkcnt64_t fsblkcnt_t fscanf fseek fseeko fseeko64 fsetpos fsetpos64 fsfilcnt64_t fsfilcnt_t fsid_t ftell ftello
  ftello64 ftrylockfile funlockfile fwide fwprintf fwrite fwrite_unlocked fwscanf gcvt getc getc_unlocked getchar
  getchar_unlocked getcpu getdate getdate_err getdate_r getdelim getenv getline getloadavg getpt getsubopt getw getwc
  getwc_unlocked getwchar getwchar_unlocked gid_t gmtime gmtime_r grantpt id_t index initstate initstate_r ino64_t ino_t
  int16_t int32_t int64_t int8_t int_fast16_t int_fast32_t int_fast64_t int_fast8_t int_least16_t int_least32_t
  int_least64_t int_least8_t intmax_t intptr_t isalnum isalnum_l isalpha isalpha_l isascii isblank isblank_l iscntrl
  iscntrl_l isctype isdigit isdigit_l isgraph isgraph_l islower islower_l isprint isprint_l ispunct ispunct_l isspace
  isspace_l isupper isupper_l isxdigit isxdigit_l itimerspec jrand48 jrand48_r key_t l64a labs lcong48 lcong48_r lconv
  ldiv ldiv_t link llabs lldiv lldiv_t locale_t localeconv localtime localtime_r loff_t log lrand48 lrand48_r main
  malloc max_align_t mblen mbrlen mbrtowc mbsinit mbsnrtowcs mbsrtowcs mbstate_t mbstowcs mbtowc memccpy memchr memcmp
  memcpy memfrob memmem memmove mempcpy memrchr memset mkdtemp mkostemp mkostemp64 mkostemps mkostemps64 mkstemp
  mkstemp64 mkstemps mkstemps64 mktemp mktime mode_t mrand48 mrand48_r nanosleep newlocale nlink_t nrand48 nrand48_r
  nullptr_t obstack obstack_printf obstack_vprintf off64_t off_t on_exit open_memstream open_wmemstream pclose perror
  pid_t popen posix_memalign posix_openpt printf program_invocation_name program_invocation_short_name pselect
  pthread_atfork pthread_attr_destroy pthread_attr_getaffinity_np pthread_attr_getdetachstate pthread_attr_getguardsize
  pthread_attr_getinheritsched pthread_attr_getschedparam pthread_attr_getschedpolicy pthread_attr_getscope
  pthread_attr_getsigmask_np pthread_attr_getstack pthread_attr_getstackaddr pthread_attr_getstacksize pthread_attr_init
  pthread_attr_setaffinity_np pthread_attr_setdetachstate pthread_attr_setguardsize pthread_attr_setinheritsched
  pthread_attr_setschedparam pthread_attr_setschedpolicy pthread_attr_setscope pthread_attr_setsigmask_np
  pthread_attr_setstack pthread_attr_setstackaddr pthread_attr_setstacksize pthread_attr_t pthread_barrier_destroy
  pthread_barrier_init pthread_barrier_t pthread_barrier_wait pthread_barrierattr_destroy pthread_barrierattr_getpshared
  pthread_barrierattr_init pthread_barrierattr_setpshared pthread_barrierattr_t pthread_cancel pthread_clockjoin_np
  pthread_cond_broadcast pthread_cond_clockwait pthread_cond_destroy pthread_cond_init pthread_cond_signal
  pthread_cond_t pthread_cond_timedwait pthread_cond_wait pthread_condattr_destroy pthread_condattr_getclock
  pthread_condattr_getpshared pthread_condattr_init pthread_condattr_setclock pthread_condattr_setpshared
  pthread_condattr_t pthread_create pthread_detach pthread_equal pthread_exit pthread_getaffinity_np
  pthread_getattr_default_np pthread_getattr_np pthread_getconcurrency pthread_getcpuclockid pthread_getname_np
  pthread_getschedparam pthread_getspecific pthread_join pthread_key_create pthread_key_delete pthread_key_t
  pthread_mutex_clocklock pthread_mutex_consistent pthread_mutex_consistent_np pthread_mutex_destroy
  pthread_mutex_getprioceiling pthread_mutex_init pthread_mutex_lock pthread_mutex_setprioceiling pthread_mutex_t
  pthread_mutex_timedlock pthread_mutex_trylock pthread_mutex_unlock pthread_mutexattr_destroy
  pthread_mutexattr_getprioceiling pthread_mutexattr_getprotocol pthread_mutexattr_getpshared
  pthread_mutexattr_getrobust pthread_mutexattr_getrobust_np pthread_mutexattr_gettype pthread_mutexattr_init
  pthread_mutexattr_setprioceiling pthread_mutexattr_setprotocol pthread_mutexattr_setpshared
  pthread_mutexattr_setrobust pthread_mutexattr_setrobust_np pthread_mutexattr_settype pthread_mutexattr_t pthread_once
  pthread_once_t pthread_rwlock_clockrdlock pthread_rwlock_clockwrlock pthread_rwlock_destroy pthread_rwlock_init
  pthread_rwlock_rdlock pthread_rwlock_t pthread_rwlock_timedrdlock pthread_rwlock_timedwrlock pthread_rwlock_tryrdlock
  pthread_rwlock_trywrlock pthread_rwlock_unlock pthread_rwlock_wrlock pthread_rwlockattr_destroy
  pthread_rwlockattr_getkind_np pthread_rwlockattr_getpshared pthread_rwlockattr_init pthread_rwlockattr_setkind_np
  pthread_rwlockattr_setpshared pthread_rwlockattr_t pthread_self pthread_setaffinity_np pthread_setattr_default_np
  pthread_setcancelstate pthread_setcanceltype pthread_setconcurrency pthread_setname_np pthread_setschedparam
  pthread_setschedprio pthread_setspecific pthread_spin_destroy pthread_spin_init pthread_spin_lock pthread_spin_trylock
  pthread_spin_unlock pthread_spinlock_t pthread_t pthread_testcancel pthread_timedjoin_np pthread_tryjoin_np
  pthread_yield ptrdiff_t ptsname ptsname_r putc putc_unlocked putchar putchar_unlocked putenv puts putw putwc
  putwc_unlocked putwchar putwchar_unlocked qecvt qecvt_r qfcvt qfcvt_r qgcvt qsort qsort_r quad_t quick_exit rand
  rand_r random random_data random_r rawmemchr read realloc reallocarray realpath register_t remove rename renameat
  renameat2 rewind rindex rpmatch scanf sched_get_priority_max sched_get_priority_min sched_getaffinity sched_getcpu
  sched_getparam sched_getscheduler sched_param sched_rr_get_interval sched_setaffinity sched_setparam
  sched_setscheduler sched_yield secure_getenv seed48 seed48_r select setbuf setbuffer setenv setlinebuf setlocale setns
  setstate setstate_r setvbuf sigabbrev_np sigdescr_np sigevent signal sigset_t size_t snprintf sprintf srand srand48
  srand48_r srandom srandom_r sscanf ssize_t stpcpy stpncpy strcasecmp strcasecmp_l strcasestr strcat strchr strchrnul
  strcmp strcoll strcoll_l strcpy strcspn strdup strerror strerror_l strerror_r strerrordesc_np strerrorname_np strfromd
  strfromf strfromf128 strfromf32 strfromf32x strfromf64 strfromf64x strfroml strfry strftime strftime_l strlen
  strncasecmp strncasecmp_l strncat strncmp strncpy strndup strnlen strpbrk strptime strptime_l strrchr strsep strsignal
  strspn strstr strtod strtod_l strtof strtof128 strtof128_l strtof32 strtof32_l strtof32x strtof32x_l strtof64
  strtof64_l strtof64x strtof64x_l strtof_l strtok strtok_r strtol strtol_l strtold strtold_l strtoll strtoll_l strtoq
  strtoul strtoul_l strtoull strtoull_l strtouq strverscmp strxfrm strxfrm_l suseconds_t swprintf swscanf system tempnam
  time time_t timegm timelocal timer_create timer_delete timer_getoverrun timer_gettime timer_settime timer_t timespec
  timespec_get timespec_getres timeval timex timezone tm tmpfile tmpfile64 tmpnam tmpnam_r toascii tolower tolower_l
  toupper toupper_l tzname tzset u_char u_int u_int16_t u_int32_t u_int64_t u_int8_t u_long u_quad_t u_short uid_t uint
  uint16_t uint32_t uint64_t uint8_t uint_fast16_t uint_fast32_t uint_fast64_t uint_fast8_t uint_least16_t
  uint_least32_t uint_least64_t uint_least8_t uintmax_t uintptr_t ulong ungetc ungetwc unlockpt unsetenv unshare
  useconds_t uselocale ushort va_list valloc vasprintf vdprintf vfprintf vfscanf vfwprintf vfwscanf vprintf vscanf
  vsnprintf vsprintf vsscanf vswprintf vswscanf vwprintf vwscanf wcpcpy wcpncpy wcrtomb wcscasecmp wcscasecmp_l wcscat
  wcschr wcschrnul wcscmp wcscoll wcscoll_l wcscpy wcscspn wcsdup wcsftime wcsftime_l wcslen wcsncasecmp wcsncasecmp_l
  wcsncat wcsncmp wcsncpy wcsnlen wcsnrtombs wcspbrk wcsrchr wcsrtombs wcsspn wcsstr wcstod wcstod_l wcstof wcstof128
  wcstof128_l wcstof32 wcstof32_l wcstof32x wcstof32x_l wcstof64 wcstof64_l wcstof64x wcstof64x_l wcstof_l wcstok wcstol
  wcstol_l wcstold wcstold_l wcstoll wcstoll_l wcstombs wcstoq wcstoul wcstoul_l wcstoull wcstoull_l wcstouq wcswcs
  wcswidth wcsxfrm wcsxfrm_l wctob wctomb wcwidth wint_t wmemchr wmemcmp wmemcpy wmemmove wmempcpy wmemset wprintf write
  wscanf

# The same, for programs that include the header. The float and long double forms of <math.h> are left out.
elsewhere:
  unistd.h: access acct alarm brk chdir chown chroot close close_range closefrom confstr copy_file_range crypt daemon
    dup dup2 dup3 eaccess endusershell environ euidaccess execl execle execlp execv execve execveat execvp execvpe
    faccessat fchdir fchown fchownat fdatasync fexecve fork fpathconf fsync ftruncate ftruncate64 get_current_dir_name
    getcwd getdomainname getdtablesize getegid getentropy geteuid getgid getgroups gethostid gethostname getlogin
    getlogin_r getopt getpagesize getpass getpgid getpgrp getpid getppid getresgid getresuid getsid gettid getuid
    getusershell getwd group_member isatty lchown linkat lockf lockf64 lseek lseek64 nice optarg opterr optind optopt
    pathconf pause pipe pipe2 pread pread64 profil pwrite pwrite64 readlink readlinkat revoke rmdir sbrk setdomainname
    setegid seteuid setgid sethostid sethostname setlogin setpgid setpgrp setregid setresgid setresuid setreuid setsid
    setuid setusershell sleep socklen_t swab symlink symlinkat sync syncfs syscall sysconf tcgetpgrp tcsetpgrp truncate
    truncate64 ttyname ttyname_r ttyslot ualarm unlink unlinkat usleep vfork vhangup
  math.h: acos acosh asin asinh atan atan2 atanh canonicalize cbrt ceil copysign cos cosh double_t drem erf erfc exp
    exp10 exp2 expm1 fabs fdim finite float_t floor fma fmax fmaximum fmaximum_mag fmaximum_mag_num fmaximum_num fmaxmag
    fmin fminimum fminimum_mag fminimum_mag_num fminimum_num fminmag fmod fpclassify frexp fromfp fromfpx gamma
    getpayload hypot ilogb iscanonical iseqsig isfinite isgreater isgreaterequal isinf isless islessequal islessgreater
    isnan isnormal issignaling isunordered iszero j0 j1 jn ldexp lerp lgamma lgamma_r lgammaf_r lgammal_r llogb llrint
    llround log10 log1p log2 logb logf logl lrint lround modf nan nearbyint nextafter nextdown nexttoward nextup pow
    remainder remquo rint round roundeven scalb scalbln scalbn setpayload setpayloadsig signbit signgam significand sin
    sincos sinh sqrt tan tanh tgamma totalorder totalordermag trunc ufromfp ufromfpx y0 y1 yn
  signal.h: fpregset_t greg_t gregset_t gsignal kill killpg mcontext_t psiginfo psignal pthread_kill pthread_sigmask
    pthread_sigqueue raise sig_atomic_t sig_t sigaction sigaddset sigaltstack sigandset sigblock sigcontext sigdelset
    sigemptyset sigevent_t sigfillset siggetmask sighandler_t sighold sigignore siginfo_t siginterrupt sigisemptyset
    sigismember sigorset sigpause sigpending sigprocmask sigqueue sigrelse sigreturn sigset sigsetmask sigstack
    sigsuspend sigtimedwait sigval sigval_t sigwait sigwaitinfo ssignal stack_t sysv_signal tgkill ucontext_t
  setjmp.h: jmp_buf longjmp sigjmp_buf siglongjmp
  wctype.h: iswalnum iswalnum_l iswalpha iswalpha_l iswblank iswblank_l iswcntrl iswcntrl_l iswctype iswctype_l iswdigit
    iswdigit_l iswgraph iswgraph_l iswlower iswlower_l iswprint iswprint_l iswpunct iswpunct_l iswspace iswspace_l
    iswupper iswupper_l iswxdigit iswxdigit_l towctrans towctrans_l towlower towlower_l towupper towupper_l wctrans
    wctrans_l wctrans_t wctype wctype_l wctype_t
  fcntl.h: creat creat64 f_owner_ex fallocate fallocate64 fcntl fcntl64 file_handle flock flock64 iovec
    name_to_handle_at open open64 open_by_handle_at openat openat64 posix_fadvise posix_fadvise64 posix_fallocate
    posix_fallocate64 readahead splice stat stat64 sync_file_range tee vmsplice
  poll.h: nfds_t poll pollfd ppoll
  dirent.h: alphasort alphasort64 closedir dirent dirent64 dirfd fdopendir getdents64 getdirentries getdirentries64
    opendir readdir readdir64 readdir64_r readdir_r rewinddir scandir scandir64 scandirat scandirat64 seekdir telldir
    versionsort versionsort64
  dlfcn.h: dl_find_object dladdr dladdr1 dlclose dlerror dlinfo dlmopen dlopen dlsym dlvsym link_map
  syslog.h: closelog openlog setlogmask syslog vsyslog
  glob.h: glob glob64 glob64_t glob_pattern_p glob_t globfree globfree64
  termios.h: cc_t cfgetispeed cfgetospeed cfmakeraw cfsetispeed cfsetospeed cfsetspeed speed_t tcdrain tcflag_t tcflow
    tcflush tcgetattr tcgetsid tcsendbreak tcsetattr termios
  sys/stat.h: chmod fchmod fchmodat fstat fstat64 fstatat fstatat64 futimens getumask lchmod lstat lstat64 mkdir mkdirat
    mkfifo mkfifoat mknod mknodat statx statx_timestamp umask utimensat
  sys/mman.h: madvise memfd_create mincore mlock mlock2 mlockall mmap mmap64 mprotect mremap msync munlock munlockall
    munmap pkey_alloc pkey_free pkey_get pkey_mprotect pkey_set posix_madvise process_madvise process_mrelease
    remap_file_pages shm_open shm_unlink
  sys/ioctl.h: ioctl termio winsize
  sys/socket.h: accept accept4 bind cmsghdr connect getpeername getsockname getsockopt isfdtype linger listen mmsghdr
    msghdr osockaddr recv recvfrom recvmmsg recvmsg sa_family_t send sendmmsg sendmsg sendto setsockopt shutdown
    sockaddr sockaddr_storage sockatmark socket socketpair ucred
  sys/wait.h: idtype_t rusage wait wait3 wait4 waitid waitpid
  sys/time.h: adjtime futimes futimesat getitimer gettimeofday itimerval lutimes setitimer settimeofday utimes
  sys/uio.h: preadv preadv2 preadv64 preadv64v2 process_vm_readv process_vm_writev pwritev pwritev2 pwritev64
    pwritev64v2 readv writev
  sys/mount.h: fsconfig fsconfig_command fsmount fsopen fspick mount mount_attr mount_setattr move_mount open_tree
    umount umount2
  sys/resource.h: getpriority getrlimit getrlimit64 getrusage prlimit prlimit64 rlim64_t rlim_t rlimit rlimit64
    setpriority setrlimit setrlimit64

# Headers that a generated one of the same name would hide, once its directory is on the include path.
headers: aio aliases alloca ar argp argz assert byteswap complex cpio ctype dirent dlfcn elf endian envz err errno error
  execinfo fcntl features features-time64 fenv float fmtmsg fnmatch fstab fts ftw gconv getopt glob gnu-versions grp
  gshadow iconv ifaddrs inttypes iso646 langinfo lastlog libgen libintl limits link locale malloc math mcheck memory
  mntent monetary mqueue netdb nl_types nss obstack paths poll printf proc_service pthread pty pwd re_comp regex regexp
  resolv sched search semaphore setjmp sgtty shadow signal spawn stab stdalign stdarg stdatomic stdbool stdc-predef
  stddef stdint stdio stdio_ext stdlib stdnoreturn string strings syscall sysexits syslog tar termio termios tgmath
  thread_db threads time ttyent uchar ucontext ulimit unistd utime utmp utmpx values wait wchar wctype wordexp
