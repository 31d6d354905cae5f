//! The system calls that namespaces alone do not make harmless.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

/// A network namespace confines these. It need not confine others, such as vsock.
const SOCKET_FAMILIES: [libc::c_int; 4] = [
    libc::AF_UNIX,
    libc::AF_INET,
    libc::AF_INET6,
    libc::AF_NETLINK,
];

/// io_uring can make a socket without `socket()`, and the keyring is shared with the outside.
const REFUSED: [libc::c_long; 7] = [
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    libc::SYS_bpf,
];

/// On x86-64, each call has a second number with this bit set.
const X32_BIT: u32 = 0x4000_0000;

/// The filter, in the form that bubblewrap reads.
pub fn filter() -> Result<Vec<u8>> {
    let mut is_other_family = Vec::new();
    for family in SOCKET_FAMILIES {
        let width = SeccompCmpArgLen::Dword;
        let differs = SeccompCondition::new(0, width, SeccompCmpOp::Ne, family as u64)?;
        is_other_family.push(differs);
    }
    let is_other_family = SeccompRule::new(is_other_family)?;
    let mut refused = BTreeMap::from(REFUSED.map(|call| (call, Vec::new())));
    for call in [libc::SYS_socket, libc::SYS_socketpair] {
        refused.insert(call, vec![is_other_family.clone()]);
    }
    let processor = std::env::consts::ARCH
        .try_into()
        .context("the sandbox does not know this processor's system calls")?;
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(refused, SeccompAction::Allow, refusal.clone(), processor)?;

    let mut program = refuse_x32(refusal);
    program.extend(BpfProgram::try_from(filter)?);
    let mut bytes = Vec::new();
    for instruction in program {
        bytes.extend(instruction.code.to_ne_bytes());
        bytes.extend([instruction.jt, instruction.jf]);
        bytes.extend(instruction.k.to_ne_bytes());
    }
    Ok(bytes)
}

/// seccompiler compares whole numbers, so a call's x32 number would pass it.
fn refuse_x32(refusal: SeccompAction) -> BpfProgram {
    let instruction = |code: u32, skip_if_false: u8, operand: u32| sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_if_false,
        k: operand,
    };
    vec![
        // The call's number is the first word of what a filter is given.
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, X32_BIT),
        instruction(libc::BPF_RET | libc::BPF_K, 0, refusal.into()),
    ]
}
