<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
<object type="Machine" os_index="0" cpuset="0x0000007f" complete_cpuset="0x0000007f" nodeset="0x0000000f" complete_nodeset="0x0000000f" allowed_cpuset="0x0000007f" allowed_nodeset="0x0000000f">
 <object type="Package" os_index="0" cpuset="0x0000000f" complete_cpuset="0x0000000f" nodeset="0x00000009" complete_nodeset="0x00000009">
  <object type="NUMANode" os_index="0" cpuset="0x0000000f" complete_cpuset="0x0000000f" nodeset="0x00000001" complete_nodeset="0x00000001"/>
  <object type="NUMANode" os_index="3" cpuset="0x0000000f" complete_cpuset="0x0000000f" nodeset="0x00000008" complete_nodeset="0x00000008"/>
  <object type="Core" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000009" complete_nodeset="0x00000009">
   <object type="PU" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000009" complete_nodeset="0x00000009"/>
  </object>
  <object type="Core" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000009" complete_nodeset="0x00000009">
   <object type="PU" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000009" complete_nodeset="0x00000009"/>
  </object>
  <object type="Core" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000009" complete_nodeset="0x00000009">
   <object type="PU" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000009" complete_nodeset="0x00000009"/>
  </object>
  <object type="Core" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000009" complete_nodeset="0x00000009">
   <object type="PU" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000009" complete_nodeset="0x00000009"/>
  </object>
 </object>
 <object type="Package" os_index="1" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000002" complete_nodeset="0x00000002">
  <object type="NUMANode" os_index="1" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000002" complete_nodeset="0x00000002"/>
  <object type="Core" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000002" complete_nodeset="0x00000002">
   <object type="PU" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000002" complete_nodeset="0x00000002"/>
  </object>
 </object>
 <object type="Package" os_index="2" cpuset="0x00000060" complete_cpuset="0x00000060" nodeset="0x00000004" complete_nodeset="0x00000004">
  <object type="NUMANode" os_index="2" cpuset="0x00000060" complete_cpuset="0x00000060" nodeset="0x00000004" complete_nodeset="0x00000004"/>
  <object type="Core" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x00000004" complete_nodeset="0x00000004">
   <object type="PU" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x00000004" complete_nodeset="0x00000004"/>
  </object>
  <object type="Core" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x00000004" complete_nodeset="0x00000004">
   <object type="PU" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x00000004" complete_nodeset="0x00000004"/>
  </object>
 </object>
</object>
</topology>
