<?xml version="1.0" encoding="UTF-8"?>
<soapenv:Envelope xmlns:soapenc="http://schemas.xmlsoap.org/soap/encoding/"
 xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/"
 xmlns:xsd="http://www.w3.org/2001/XMLSchema"
 xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
<soapenv:Body>
<RetrievePropertiesExResponse xmlns="urn:vim25"><returnval><objects><obj type="VirtualMachine">vm-1042</obj>
<propSet><name>config.extraConfig[&quot;capv-rs.stamp&quot;]</name><val xsi:type="OptionValue"><key>capv-rs.stamp</key><value xsi:type="xsd:string">s-1</value></val></propSet>
<propSet><name>config.extraConfig[&quot;guestinfo.metadata&quot;]</name><val xsi:type="OptionValue"><key>guestinfo.metadata</key><value xsi:type="xsd:string">YTogYgo=</value></val></propSet>
<propSet><name>config.files.vmPathName</name><val xsi:type="xsd:string">[vsanDatastore] 5f1e2b63-aa10/web-0.vmx</val></propSet>
<propSet><name>config.hardware.device</name><val xsi:type="ArrayOfVirtualDevice">
<VirtualDevice xsi:type="ParaVirtualSCSIController"><key>1000</key><controllerKey>100</controllerKey><unitNumber>3</unitNumber><busNumber>0</busNumber><device>2000</device><device>2001</device><sharedBus>noSharing</sharedBus><scsiCtlrUnitNumber>7</scsiCtlrUnitNumber></VirtualDevice>
<VirtualDevice xsi:type="VirtualDisk"><key>2000</key><deviceInfo><label>Hard disk 1</label><summary>20,971,520 KB</summary></deviceInfo><backing xsi:type="VirtualDiskFlatVer2BackingInfo"><fileName>[vsanDatastore] 5f1e2b63-aa10/web-0-000001.vmdk</fileName><datastore type="Datastore">datastore-15</datastore><diskMode>persistent</diskMode><uuid>6000C291-boot</uuid><parent><fileName>[vsanDatastore] 11aa/ubuntu.vmdk</fileName><diskMode>persistent</diskMode><uuid>6000C291-parent</uuid></parent></backing><controllerKey>1000</controllerKey><unitNumber>0</unitNumber><capacityInKB>20971520</capacityInKB><capacityInBytes>21474836480</capacityInBytes></VirtualDevice>
<VirtualDevice xsi:type="VirtualDisk"><key>2001</key><backing xsi:type="VirtualDiskFlatVer2BackingInfo"><fileName>[vsanDatastore] fcd/9b1c.vmdk</fileName><diskMode>persistent</diskMode><uuid>6000C292-volume</uuid></backing><controllerKey>1000</controllerKey><unitNumber>1</unitNumber><capacityInKB>1048576</capacityInKB><vDiskId><id>8d2f0c1e</id></vDiskId></VirtualDevice>
<VirtualDevice xsi:type="VirtualVmxnet3"><key>4000</key><addressType>assigned</addressType><macAddress>00:50:56:AA:00:01</macAddress><memberOfALaterRelease>1</memberOfALaterRelease></VirtualDevice>
<VirtualDevice xsi:type="VirtualE1000e"><key>4001</key><addressType>assigned</addressType><macAddress>00:50:56:aa:00:02</macAddress></VirtualDevice>
<VirtualDevice xsi:type="VirtualPCIPassthrough"><key>13000</key><backing xsi:type="VirtualPCIPassthroughDynamicBackingInfo"><deviceName></deviceName><allowedDevice><vendorId>4318</vendorId><deviceId>7864</deviceId></allowedDevice><customLabel>left</customLabel></backing></VirtualDevice>
<VirtualDevice xsi:type="VirtualPCIPassthrough"><key>13001</key><backing xsi:type="VirtualPCIPassthroughVmiopBackingInfo"><vgpu>grid_t4-1a</vgpu></backing></VirtualDevice>
</val></propSet>
<propSet><name>config.instanceUuid</name><val xsi:type="xsd:string">7e2679b3-66db-4a51-94b6-947c61a58411</val></propSet>
<propSet><name>config.template</name><val xsi:type="xsd:boolean">false</val></propSet>
<propSet><name>config.uuid</name><val xsi:type="xsd:string">42305f0b-dad7-1d3d-5727-0eafffffbbbf</val></propSet>
<propSet><name>config.version</name><val xsi:type="xsd:string">vmx-19</val></propSet>
<propSet><name>guest.guestStateChangeSupported</name><val xsi:type="xsd:boolean">true</val></propSet>
<propSet><name>guest.net</name><val xsi:type="ArrayOfGuestNicInfo">
<GuestNicInfo xsi:type="GuestNicInfo"><ipAddress>198.51.100.1</ipAddress><macAddress>ee:ee:ee:ee:ee:ee</macAddress><connected>true</connected><deviceConfigId>-1</deviceConfigId></GuestNicInfo>
<GuestNicInfo xsi:type="GuestNicInfo"><network>R&amp;D 10.0.0.0%2f24</network><ipAddress>fe80::250:56ff:feaa:1</ipAddress><ipAddress>2001:db8::10</ipAddress><ipAddress>169.254.3.4</ipAddress><ipAddress>127.0.0.1</ipAddress><ipAddress>0.0.0.0</ipAddress><ipAddress>ff02::1</ipAddress><ipAddress>224.0.0.251</ipAddress><ipAddress>unknown</ipAddress><ipAddress>192.0.2.10</ipAddress><macAddress>00:50:56:aa:00:01</macAddress><connected>true</connected><deviceConfigId>4000</deviceConfigId></GuestNicInfo>
</val></propSet>
<propSet><name>guest.toolsRunningStatus</name><val xsi:type="xsd:string">guestToolsRunning</val></propSet>
<propSet><name>name</name><val xsi:type="xsd:string">web-0</val></propSet>
<propSet><name>runtime.connectionState</name><val xsi:type="VirtualMachineConnectionState">connected</val></propSet>
<propSet><name>runtime.host</name><val type="HostSystem" xsi:type="ManagedObjectReference">host-21</val></propSet>
<propSet><name>runtime.powerState</name><val xsi:type="VirtualMachinePowerState">poweredOn</val></propSet>
</objects></returnval></RetrievePropertiesExResponse>
</soapenv:Body>
</soapenv:Envelope>
