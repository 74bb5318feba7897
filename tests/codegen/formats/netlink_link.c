// Writes a netlink message about a VLAN link to stdout, laid out by the kernel's own headers.
#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <stdio.h>
#include <string.h>

static struct {
  struct nlmsghdr head;
  struct ifinfomsg link;
  char attributes[256];
} message;

static struct nlattr* add(int type, const void* value, size_t size) {
  struct nlattr* const attribute = (struct nlattr*)((char*)&message + message.head.nlmsg_len);
  attribute->nla_type = (__u16)type;
  attribute->nla_len = (__u16)(NLA_HDRLEN + size);
  memcpy(attribute + 1, value, size);
  message.head.nlmsg_len += NLA_ALIGN(attribute->nla_len);
  return attribute;
}

static void close_nest(struct nlattr* nest) {
  nest->nla_len = (__u16)((char*)&message + message.head.nlmsg_len - (char*)nest);
}

// With an argument, the outer nest lacks its flag, as in the answers of older kernels.
int main(int count, char** arguments) {
  (void)arguments;
  message.head = (struct nlmsghdr){NLMSG_LENGTH(sizeof(message.link)), RTM_NEWLINK, NLM_F_REQUEST, 77, 0};
  message.link = (struct ifinfomsg){.ifi_type = 1, .ifi_index = 4};
  add(IFLA_IFNAME, "eth0.12", 8);
  add(IFLA_MTU, &(__u32){1500}, 4);
  add(IFLA_OPERSTATE, &(__u8){6}, 1);
  struct nlattr* const info = add(IFLA_LINKINFO | (count > 1 ? 0 : NLA_F_NESTED), "", 0);
  add(IFLA_INFO_KIND, "vlan", 5);
  struct nlattr* const data = add(IFLA_INFO_DATA | NLA_F_NESTED, "", 0);
  add(IFLA_VLAN_ID, &(__u16){12}, 2);
  add(IFLA_VLAN_PROTOCOL | NLA_F_NET_BYTEORDER, "\x81\x00", 2);
  close_nest(data);
  close_nest(info);
  return fwrite(&message, message.head.nlmsg_len, 1, stdout) != 1;
}
